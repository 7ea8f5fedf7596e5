/* Which samples the user asked for. */
#pragma once

#include "base/array.h"

struct id_range {
    int32_t first, last;
};

struct time_range {
    uint64_t first, last;                     /* nanoseconds, inclusive */
    bool first_is_relative, last_is_relative; /* to the recording's start */
};

/* The same in the recording's own times, given when it starts. */
static inline struct time_range time_range_from(struct time_range range, uint64_t start)
{
    const uint64_t room = UINT64_MAX - start;
    /* "+0" also takes what arrived out of order, and is earlier than the first sample. */
    if (range.first_is_relative && range.first)
        range.first = start + MIN(range.first, room);
    if (range.last_is_relative)
        range.last = start + MIN(range.last, room);
    return (struct time_range){.first = range.first, .last = range.last};
}

/* An empty list lets everything pass. */
struct sample_filter {
    ARRAY(const char *) events; /* names, with or without their modifiers */
    ARRAY(struct id_range) pids, tids, cpus;
    ARRAY(const char *) comms;
    ARRAY(struct time_range) times;
};

enum {
    REFUSED_THREADS_KEPT = 8,
    REFUSED_NAME_SIZE = 64,
};

/* A glimpse of the samples that did not pass the filter, to tell the user what would. */
struct refused_samples {
    uint64_t first_time, last_time;
    bool has_cpus;
    struct refused_thread {
        char comm[REFUSED_NAME_SIZE];
        int32_t pid, tid;
    } threads[REFUSED_THREADS_KEPT]; /* the first that were met */
    size_t thread_count;
    bool has_more_threads;
};

static inline bool sample_filter_is_empty(const struct sample_filter *filter)
{
    return !filter->events.count && !filter->pids.count && !filter->tids.count && !filter->cpus.count &&
           !filter->comms.count && !filter->times.count;
}
