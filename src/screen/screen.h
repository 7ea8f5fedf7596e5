/* The whole terminal on standard output, through ncurses. There is one at most. Call signals_catch() before
 * drawing. */
#pragma once

#include "output/report/pen.h"

#include <poll.h>

/* A key is a Unicode character, or one of these. */
enum {
    PRESSED_NOTHING = 0,
    PRESSED_TAB = '\t',
    PRESSED_ENTER = '\n',
    PRESSED_ESCAPE = 0x1b,
    PRESSED_BACKSPACE = 0x7f,
    PRESSED_UP = 0x110000,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_OTHER,
};

#define PRESSED_CONTROL(letter) ((letter)&0x1f)

struct screen_size {
    size_t width, height;
};

/* Touches nothing yet. Null if there is no terminal to draw on and to read keys from. */
struct screen *screen_open(const struct report_style *style, struct error *error);
/* Leaves the terminal as it was found. */
void screen_close(struct screen *screen);

/* Gives the terminal back until the next screen_begin(), which finds its size anew and draws everything. */
void screen_leave(struct screen *screen);
/* The same without a glimpse of what lies behind, for when its contents may have been lost. */
void screen_distrust(struct screen *screen);

/* Takes the terminal if need be, and starts a blank picture. False while the program is in the background. */
bool screen_begin(struct screen *screen, struct screen_size *size);
/* A pen at the start of a line, counted from the top. */
struct pen screen_pen(const struct screen *screen, size_t line);
/* In reverse video, to the edge. */
void screen_highlight(size_t line);
void screen_show(void);

/* Fills `watch` for poll(), and returns the longest that it may wait, in milliseconds or as -1. */
int screen_watch(const struct screen *screen, struct pollfd *watch);
/* After poll(): whether the terminal is gone, as when its window was closed. */
bool screen_has_hung_up(const struct pollfd *watch);
/* Does not wait. */
uint32_t screen_take_key(struct screen *screen);
