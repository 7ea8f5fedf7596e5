/* What the browser's drawing and its keys share. */
#pragma once

#include "screen/browser.h"
#include "screen/outline.h"
#include "screen/viewport.h"

struct browser {
    struct screen *screen;
    const struct browser_source *source;
    const struct report_options *given;
    struct report_options options; /* as keys have changed them */
    struct screen_size size;
    bool has_had_key;
    bool is_stale; /* the picture is */

    struct rows rows;
    struct buffer notes;
    struct outline outline;
    struct viewport viewport;
    bool follows_line; /* the choice moves with its line, and does not stay at the top */

    struct sheet sheet;
    struct viewport sheet_viewport;
    bool shows_sheet;
    size_t stops_made;

    struct buffer typed, sought, message;
    bool is_typing;
};

/* Makes the lines anew, and finds the chosen one again. */
void browser_lay_out(struct browser *browser);
/* False for a key that quits. */
bool browser_press(struct browser *browser, uint32_t key);
/* `step` is 1 or -1. */
void browser_go_to_stop(struct browser *browser, int step);
