/* Flame graphs as single files that need no network. */
#pragma once

#include "base/sink.h"
#include "compare/changes.h"
#include "output/flamegraph/page/page.h"

enum flamegraph_format {
    FLAMEGRAPH_HTML, /* a page that draws on a canvas, and holds every stack */
    FLAMEGRAPH_SVG,  /* a picture that shows without scripts, and leaves out boxes too narrow to see */
};

struct flamegraph_options {
    enum flamegraph_format format;
    const char *title; /* null for the recording's name */
    bool splits_lines; /* each source line is a box of its own */
    struct page_extras extras;
};

/* A page shows times and waits if the tally's store has them, and starts with the tally's weight. */
void flamegraph_write(const struct tally *tally, const struct flamegraph_options *options, struct sink *sink);
void flamegraph_write_changes(const struct changes *changes, enum flamegraph_format format,
                              struct warnings *warnings, struct sink *sink);
