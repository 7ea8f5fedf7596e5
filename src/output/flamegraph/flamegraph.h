/* Flame graphs as single files that need no network. */
#pragma once

#include "base/sink.h"
#include "output/doctor/findings.h"
#include "profile/tally.h"

struct flamegraph_options {
    const char *title;               /* null for the recording's name */
    bool splits_lines;               /* each source line is a box of its own */
    const struct findings *findings; /* for a page */
};

/* A page that draws on a canvas, and holds every stack. It shows times and waits if the tally's store has
 * them, and starts with the tally's weight. */
void flamegraph_write_html(const struct tally *tally, const struct flamegraph_options *options,
                           struct sink *sink);
/* A picture that shows without scripts, and leaves out boxes that are too narrow to see. */
void flamegraph_write_svg(const struct tally *tally, const struct flamegraph_options *options,
                          struct sink *sink);
