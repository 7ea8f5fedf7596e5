/* The latest slices, as the rows of a report. */
#pragma once

#include "live/slice.h"
#include "output/report/rows.h"

/* Set `capacity`, and zero the rest. */
struct recent {
    size_t capacity;
    ARRAY(struct slice) slices; /* oldest first */
    struct slice sum;           /* as of the last recent_add_up() */
    uint32_t first_event;       /* the one that is shown is this, or the next that has samples */
};

void recent_deinit(struct recent *recent);

/* Takes it over, and drops the oldest if there is no room. */
void recent_push(struct recent *recent, struct slice slice);
void recent_clear(struct recent *recent);
/* Until the next of these, rows do not change. Earlier rows may then only be released. */
void recent_add_up(struct recent *recent);

void recent_choose_next_event(struct recent *recent);
void recent_make_rows(const struct recent *recent, const struct report_options *options, struct rows *rows);
/* "1,200 samples of cycles in the last 10 s: 100% of stacks complete", without a newline. */
void recent_append_summary(const struct recent *recent, struct buffer *out);
