/* A stage pulls from the one before it, and drops, splits, delays or adds to what it gets. What is not its
 * business it passes on. Each fills in more of a `struct resolved_sample`, for as long as until its next
 * pull.
 *
 * What is known of binaries must not change under a sample that is on its way, or the result would depend on
 * the timing of threads. So the source gives PULLED_BARRIER before it changes that. A stage that delays
 * samples gives them all before it passes on a barrier, a pause, a renewal or the end. */
#pragma once

#include "resolve/resolver.h"

/* The first member of each stage's own structure. A stage does not own the one before it. */
struct stage {
    enum pulled (*pull)(struct stage *stage, struct resolved_sample *sample, struct error *error);
    void (*destroy)(struct stage *stage);
};

static inline enum pulled stage_pull(struct stage *stage, struct resolved_sample *sample, struct error *error)
{
    return stage->pull(stage, sample, error);
}
