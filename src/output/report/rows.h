/* The rows of a report: what each weighs, and where it occurs in the stacks. */
#pragma once

#include "output/report/labels.h"
#include "profile/paths.h"

struct figures {
    uint64_t children;
    uint64_t self, in_kernel, samples; /* the last two are of self too */
};

struct occurrence {
    uint32_t path, position;
};

struct report_row {
    struct cells cells;
    struct figures *figures;           /* for each event */
    const struct tally_thread *thread; /* the first to be met in it */
    uint32_t frame;                    /* the label of the same */
    bool was_called;                   /* somewhere it was not inlined */
    bool was_seen;                     /* somewhere it was not inferred */
    bool has_graph;
    uint32_t stack_cells;                 /* with the frame's, what it is found by */
    size_t last_visit;                    /* so that recursion counts once */
    ARRAY(struct occurrence) occurrences; /* where its call graph starts */
};

struct rows {
    const struct report_options *options;
    struct labels labels;
    bool has_call_graphs;
    ARRAY(uint64_t) totals;        /* for each event */
    struct paths paths;            /* of the first event; the first label is that of the shared cells */
    ARRAY(struct report_row) list; /* hottest first */

    /* By the cells of a stack and of a frame: a row's index plus one or, once they are sorted, the row. */
    struct table numbers;
    ARRAY(const struct tally_thread *) threads; /* by the cells of a stack */
    ARRAY(uint32_t) draft;
    struct arena arena;
    size_t visits;
};

struct report_stack {
    const struct tally_thread *thread;       /* borrowed for the life of the rows */
    struct frame_numbers frames;             /* root first */
    const struct named_place *const *places; /* one for each frame, or null: see labels_of_frame() */
    size_t event;
    uint64_t time, weight, samples;
};

/* Then set up the labels, add the stacks, and finish. */
void rows_begin(struct rows *rows, const struct report_options *options, size_t events, bool has_call_graphs);
void rows_add(struct rows *rows, const struct report_stack *stack);
void rows_finish(struct rows *rows);
/* False if sorting by time would take too many rows. */
bool rows_check_steps(const struct tally *tally, const struct report_options *options, struct error *error);
/* All of that, with an event for each tally. */
void rows_init(struct rows *rows, const struct tally *tallies, size_t count,
               const struct report_options *options);
void rows_deinit(struct rows *rows);

/* For the rows that have `has_graph`; all others are left without. */
void rows_find_occurrences(struct rows *rows);

static inline const struct report_frame *rows_frame(const struct rows *rows, const struct call_path *path,
                                                    size_t position)
{
    return &rows->labels.frames.items[path->labels[position]];
}

/* Counts the path as the figures' own. */
void figures_add_self(struct figures *figures, const struct rows *rows, const struct call_path *path);

/* What the row's graph is of. */
static inline uint64_t rows_graph_weight(const struct rows *rows, const struct report_row *row)
{
    return rows->options->graphs_children ? row->figures->children : row->figures->self;
}

/* Where a graph goes from `position` in a path; zero at the end of its way. */
uint32_t rows_next_position(const struct rows *rows, const struct call_path *path, uint32_t position);

/* A function's own samples have nothing below it: downwards, they are shown from their roots. */
static inline bool graph_starts_at_root(const struct report_options *options)
{
    return options->graph == GRAPH_DOWNWARDS && !options->graphs_children;
}
