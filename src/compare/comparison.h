/* Two sides of one or more runs each, as stacks of functions that mean the same on both. It keeps nothing of
 * a recording, which may be closed once it has been added. */
#pragma once

#include "base/intern.h"
#include "profile/tally.h"

enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_COUNT,
};

/* Strings are untrusted bytes, and live as long as the comparison. */
struct compared_function {
    const char *name;         /* without what a rebuild changes; with a suffix if it has namesakes */
    const char *binary;       /* the file's name on the later side that has it; null for ORIGIN_NONE */
    uint8_t origin;           /* enum code_origin */
    ARRAY(uint32_t) absorbed; /* functions that count as part of it, as one side seems to have inlined them */
};

struct compared_stack {
    const uint32_t *functions; /* root first, with any end marker and without the thread; at least one */
    size_t count;
    double weights[SIDE_COUNT]; /* the mean of the side's runs; zero where it does not occur */
};

struct run_row {
    uint32_t stack;
    uint64_t weight, samples;
};

/* One recording. */
struct run {
    enum side side;
    const char *name, *event, *unit, *host; /* the unit as from tally_unit(); the host may be "" */
    uint64_t counted;                       /* equal for events whose weights can be compared */
    bool has_call_graphs;
    bool depends_on_speed; /* a slower machine would count more of its event for the same work */
    uint64_t weight;
    double period; /* zero unless it is fixed */
    struct resolver_summary summary;
    ARRAY(struct run_row) rows; /* one for each of its stacks */
};

/* A zeroed one is empty. */
struct comparison {
    ARRAY(struct run) runs;
    size_t run_counts[SIDE_COUNT];

    /* Set by comparison_finish(). */
    ARRAY(struct compared_function) functions;
    ARRAY(struct compared_stack) stacks; /* in no order */
    double weights[SIDE_COUNT];          /* the sums of those of the stacks */
    const char *unit;                    /* of the weights: that of the first run before */
    bool is_normalized;                  /* each run was scaled to the mean weight before */
    bool has_like_stacks;                /* callers are known, and as well on one side as on the other */
    struct warnings *caveats;            /* what may fake a change */

    struct interner strings, stack_keys;
    struct sightings *sightings;
};

/* `tally` has rows, of a recording that is still open. Its names should have definitions, which tell
 * namesakes apart. */
void comparison_add(struct comparison *comparison, enum side side, const struct tally *tally);
/* Each side needs a run. Sides whose units differ are normalized in any case. The caveats become warnings
 * too. */
void comparison_finish(struct comparison *comparison, bool normalize, struct warnings *warnings);
void comparison_deinit(struct comparison *comparison);

const struct run *comparison_first_run(const struct comparison *comparison, enum side side);
/* Samples, losses and the ends of stacks, over all runs of a side. */
struct resolver_summary comparison_summary(const struct comparison *comparison, enum side side);

/* What a weight of the run is multiplied with. */
static inline double comparison_scale(const struct comparison *comparison, const struct run *run)
{
    if (!comparison->is_normalized)
        return 1;
    return run->weight ? comparison->weights[SIDE_BEFORE] / (double)run->weight : 0;
}
