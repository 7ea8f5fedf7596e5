/* A report on the screen, whose call graphs open at a key. `report --tui` and `top` give it its rows. */
#pragma once

#include "output/report/rows.h"
#include "screen/screen.h"
#include "screen/sheet.h"
#include "screen/signals.h"

struct browser;

struct browser_source {
    void *context;
    const char *keys; /* its own, as lines for the page of help */
    const char *hint; /* the chief ones, for the last line */

    /* Each line of `notes` ends in a newline. */
    void (*make_rows)(void *context, const struct report_options *options, struct rows *rows,
                      struct buffer *notes);
    /* Gets the keys that mean nothing to the browser. `frame` is that of the chosen line, or null. */
    void (*press)(void *context, struct browser *browser, uint32_t key, const struct named_frame *frame);
    /* Before the program stops at Ctrl-Z, and after it goes on. May be null. */
    void (*pause)(void *context, bool is_paused);
};

/* All is borrowed. */
struct browser *browser_create(struct screen *screen, const struct report_options *options,
                               const struct browser_source *source);
void browser_destroy(struct browser *browser);

/* Asks the source for rows anew. The earlier ones are only released. */
void browser_reload(struct browser *browser);
/* In the last line, until the next key. */
void browser_tell(struct browser *browser, const char *message);
/* Covers the report with a sheet, until the user goes back. Returns it empty, with a pen for it. */
struct sheet *browser_open_sheet(struct browser *browser, struct pen *pen);
/* The same for lines of printable text. */
void browser_show_text(struct browser *browser, const char *text, bool from_end);

bool browser_has_had_key(const struct browser *browser);

/* Draws what has changed, and fills `watch` for poll(). Returns the longest that it may wait, or -1. */
int browser_watch(struct browser *browser, struct pollfd *watch);
/* After poll(). False when it is time to quit. */
bool browser_serve(struct browser *browser, const struct pollfd *watch, struct caught_signals caught);
