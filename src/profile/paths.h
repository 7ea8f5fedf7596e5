/* A tally in an output format's own terms: the format gives each thread and frame a label, and stacks with
 * the same labels become one path. */
#pragma once

#include "profile/tally.h"
#include "store/names.h"

/* Each is called once for each thread or frame. */
struct labeller {
    uint32_t (*thread)(void *context, const struct tally_thread *thread);
    uint32_t (*frame)(void *context, const struct named_frame *frame);
    void *context;
};

struct call_path {
    const uint32_t *labels; /* the thread's, then those of at least one frame, root first */
    size_t count;
    uint64_t weight, samples;
};

/* A zeroed one is empty. */
struct paths {
    ARRAY(struct call_path) list; /* in order of first sight; may be sorted */
    struct interner labels;
};

void paths_build(struct paths *paths, const struct tally *tally, const struct labeller *labeller);
/* Copies the labels. Not after the list was sorted. */
void paths_add(struct paths *paths, struct call_path added);
void paths_deinit(struct paths *paths);

struct path_visitor {
    int (*compare)(const void *a, const void *b, void *context); /* of two paths; zero only for equal ones */
    bool (*visit)(const struct call_path *path, void *context);  /* false to stop */
    void *context;
};

/* Visits each path once, in order. Many paths are built and sorted a range at a time, so that they take
 * little memory beside the stacks that they come from. */
void paths_visit_sorted(const struct tally *tally, const struct labeller *labeller,
                        const struct path_visitor *visitor);

/* The first position at which two paths differ, or else the shorter one's last. */
static inline size_t paths_diverge(const struct call_path *a, const struct call_path *b)
{
    const size_t last = MIN(a->count, b->count) - 1;
    size_t position = 0;
    while (position < last && a->labels[position] == b->labels[position])
        position++;
    return position;
}
