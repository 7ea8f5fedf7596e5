/* The answer to a query of the store: the rows of one event, under one weight. Different events are never
 * summed. The store is not changed, and may grow and be asked again. */
#pragma once

#include "store/store.h"

enum weight {
    WEIGHT_PERIOD,  /* running samples, by their period */
    WEIGHT_SAMPLES, /* running samples, each as one */
    WEIGHT_OFF_CPU, /* waits, by their length */
    WEIGHT_WALL,    /* waits, and the running time between them */
};

enum split {
    SPLIT_NONE,
    SPLIT_BY_HOST,
    SPLIT_BY_RECORDING,
};

struct query {
    enum weight weight;
    const struct event *event; /* one of another tally's `other_events`, to count instead; or null */
    enum split split;          /* the store must tell those apart */
    bool by_state;             /* otherwise a thread is one in all its states, and counts as running */
    /* Unless the count is zero: only these, of a store that is by recording. */
    uint32_t first_recording, recording_count;
};

/* A thread under one of its names. What the store and the query do not tell apart is zero. */
struct tally_thread {
    const char *comm, *host, *cgroup;
    const char *part; /* in a split: the name of its host or recording; else null */
    const struct event *event;
    uint32_t recording;
    int32_t pid, tid, cpu;
    enum thread_state state;
};

/* How the times of several recordings are laid side by side. It does not depend on the weight. */
enum axis {
    AXIS_AS_RECORDED, /* they are of one host */
    AXIS_TIME_OF_DAY, /* all have that */
    AXIS_FROM_ZERO,   /* each starts there */
};

/* It lasts as long as the store, but not beyond store_keep(). */
struct tally {
    const struct store *store;
    struct query query;
    ARRAY(struct row) rows; /* in order of first sight; a thread and a stack may share several */
    /* If the store has times. They are in the order of arrival, in which a wait may come at its end. */
    ARRAY(struct timed_row) times;
    ARRAY(struct tally_thread) threads;

    const struct event *event;                /* the first that has such rows; null if none has */
    ARRAY(const struct event *) alike_events; /* counted with it, though named with other modifiers */
    ARRAY(const struct event *) other_events; /* those that have such rows too, and are left out */
    uint64_t weight;

    enum axis axis;
    struct store_recording recording; /* of several: what they have in common */
    uint32_t recording_count;
    ARRAY(const char *) recordings_left_out; /* they have no samples of the event */
    char *set_name;
    struct resolver_summary summary; /* of all recordings; its figures on stacks are for the rows alone */
};

void tally_init(struct tally *tally, const struct store *store, const struct query *query);
void tally_deinit(struct tally *tally);

static inline const struct tally_thread *tally_thread(const struct tally *tally, uint32_t thread)
{
    return &tally->threads.items[thread];
}

/* Root first, with the end marker; never empty. Valid until the next call. */
struct frame_numbers tally_frames(const struct tally *tally, const struct row *row);

static inline bool tally_counts_samples(const struct tally *tally)
{
    return tally->query.weight == WEIGHT_SAMPLES;
}

/* Whether rows are stretches of a thread's time, rather than samples. */
static inline bool tally_counts_thread_time(const struct tally *tally)
{
    return tally->query.weight == WEIGHT_OFF_CPU || tally->query.weight == WEIGHT_WALL;
}

/* Whether weights are nanoseconds. */
bool tally_counts_time(const struct tally *tally);
/* What weights count: "samples", "nanoseconds" or "events". */
const char *tally_unit(const struct tally *tally);
