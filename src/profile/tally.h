/* Adds up samples by thread and stack. Different events are never summed: one is chosen at the end. */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "resolve/resolver.h"

struct tally_options {
    bool weigh_samples; /* each sample weighs one, not its period */
    bool by_thread;     /* otherwise threads of one name are one, with pid and tid zero */
    bool by_cpu;        /* otherwise every cpu is zero */
};

/* A thread under one of its names, as one event saw it. */
struct tally_thread {
    const char *comm;
    const struct event *event; /* on all kinds of core */
    int32_t pid, tid, cpu;
};

struct tally_row {
    uint32_t thread, stack;
    uint64_t weight, samples;
};

/* Zeroed but for its options, a tally is empty. */
struct tally {
    struct tally_options options;
    ARRAY(struct tally_row) rows; /* in order of first sight */
    struct interner threads;
    uint32_t last_thread;
    ARRAY(const struct event *)
    sampled_as;                 /* by index: the event itself, unless several kinds of core sampled it */
    ARRAY(uint32_t) first_rows; /* by stack: the index of its first row, plus one */
    struct table further_rows;  /* the same for other threads, by thread and stack */

    /* Set by tally_finish(). */
    const struct resolver *resolver;
    const struct event *event;
    ARRAY(const struct event *) other_events; /* those that have samples too */
    uint64_t weight;
    struct resolver_summary summary; /* its figures on stacks are for `event` alone */
};

void tally_add(struct tally *tally, const struct resolved_sample *sample);
/* Keeps the rows of the recording's first event that has samples. There must be a sample. */
void tally_finish(struct tally *tally, const struct resolver *resolver);
void tally_deinit(struct tally *tally);

static inline const struct tally_thread *tally_thread(const struct tally *tally, uint32_t thread)
{
    return interned(&tally->threads, thread);
}

/* What weights count: "samples", "nanoseconds" or "events". */
const char *tally_unit(const struct tally *tally);

/* Periods are untrusted: sums stop at the largest number that every output format can hold. */
static inline uint64_t add_weights(uint64_t sum, uint64_t weight)
{
    return weight > INT64_MAX - sum ? INT64_MAX : sum + weight;
}
