/* Flame graphs as single files that need no network. */
#pragma once

#include "base/sink.h"
#include "profile/tally.h"
#include "store/names.h"

struct flamegraph_options {
    const char *title; /* null for the recording's name */
    bool splits_lines; /* each source line is a box of its own */
};

/* A page that draws on a canvas, and holds every stack. */
void flamegraph_write_html(const struct tally *tally, struct names *names,
                           const struct flamegraph_options *options, struct sink *sink);
/* A picture that shows without scripts, and leaves out boxes that are too narrow to see. */
void flamegraph_write_svg(const struct tally *tally, struct names *names,
                          const struct flamegraph_options *options, struct sink *sink);
