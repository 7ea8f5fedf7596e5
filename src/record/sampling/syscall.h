/* perf_event_open, and what to tell the user when the kernel refuses it. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>
#include <time.h>

enum {
    EVENT_ATTR_SIZE = 128, /* perf 6.1 reads no other size from a pipe */
    EVERY_TASK = -1,
    THIS_TASK = 0,
    NO_GROUP = -1,
};

/* That of the samples' times. Perf's own, the only one before Linux 4.1, keeps near the monotonic one. */
static inline clockid_t event_clock(const struct perf_event_attr *attr)
{
    return attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC;
}

/* A descriptor, or -1 with errno. */
int event_open(const struct perf_event_attr *attr, int tid, int cpu, int group);

/* Explains the errno of event_open(), naming the setting to change. Returns false. */
bool event_fail(const struct perf_event_attr *attr, int tid, const char *event_name, struct error *error);

/* How to allow what needs kernel.perf_event_paranoid to be at most `level`. */
struct error paranoia_remedy(int level);
