/* The rows of a report: what each is called, what it weighs, and where it occurs in the stacks. */
#pragma once

#include "output/report/namesakes.h"
#include "output/report/report.h"
#include "output/texts.h"
#include "profile/paths.h"

/* A text for each sort key; the empty text, number zero, for those not in use. */
struct cells {
    uint32_t text[KEY_COUNT];
};

/* What the labels of frames in the paths stand for. */
struct report_frame {
    uint32_t cells;      /* its part of a row */
    uint32_t graph_text; /* its name in a call graph */
    bool is_inlined, is_inferred, in_kernel;
    bool makes_row;   /* its binary and function are among those asked for */
    bool is_own_code; /* its source is known, and is not the system's or a toolchain's */
};

struct occurrence {
    uint32_t path, position;
};

struct report_row {
    struct cells cells;
    uint64_t self, children, samples;
    bool in_kernel;
    bool was_called; /* somewhere it was not inlined */
    bool was_seen;   /* somewhere it was not inferred */
    bool has_graph;
    uint32_t last_path;                   /* plus one; so that recursion counts once */
    ARRAY(struct occurrence) occurrences; /* where its call graph starts */
};

struct rows {
    const struct report_options *options;
    uint64_t total;
    struct texts texts;
    struct interner cells;
    ARRAY(struct report_frame) frames;
    struct paths paths;
    struct namesakes namesakes;
    ARRAY(struct report_row) list; /* hottest first */
    struct table numbers; /* while building: the cells of a thread and of a frame, to the index plus one */
};

void rows_init(struct rows *rows, const struct tally *tally, struct names *names,
               const struct report_options *options);
void rows_deinit(struct rows *rows);

/* Where a graph goes from `position` in a path; zero at the end of its way. */
uint32_t rows_next_position(const struct rows *rows, const struct call_path *path, uint32_t position);

/* A function's own samples have nothing below it: downwards, they are shown from their roots. */
static inline bool graph_starts_at_root(const struct report_options *options)
{
    return options->graph == GRAPH_DOWNWARDS && !options->by_children;
}
