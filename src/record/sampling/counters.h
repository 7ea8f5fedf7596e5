/* The open events: a tracker and the planned events, for each recorded thread on each processor. */
#pragma once

#include "base/table.h"
#include "record/sampling/exits.h"
#include "record/sampling/rings.h"

struct counter {
    int descriptor;
    bool is_tracker;
};

struct counters {
    const struct plan *plan;
    const struct rings *rings;
    ARRAY(struct counter) each;
    struct exit_watch exits;
    id_list processes;        /* those attached to */
    struct table event_of_id; /* the kernel's id to 1 + the index of the planned event */

    /* A thread that starts while the recorder attaches may inherit counters, and get its own too. */
    bool may_overlap;
    struct table sources; /* thread, ring and event to the id whose samples are kept */
};

/* Tracking starts at once. Sampling starts when `command` executes, if that is what is recorded, or else at
 * counters_start(). `counters` needs counters_deinit() whatever the result. */
bool counters_init(struct counters *counters, const struct record_options *options, const struct plan *plan,
                   const struct rings *rings, int command, struct error *error);
void counters_deinit(struct counters *counters);

void counters_start(const struct counters *counters);
void counters_stop(const struct counters *counters);

/* A descriptor that hangs up when its thread, and all that it started, have ended; -1 once every one has. */
int counters_watch(struct counters *counters);

/* Which planned event a sample with this id belongs to. The thread that drains the rings asks too. */
size_t counters_event(const struct counters *counters, uint64_t id);
/* False if the sample doubles another counter's. */
bool counters_claim(struct counters *counters, uint64_t id, uint32_t tid, size_t ring_index, size_t event);
/* For when a thread id passes to another thread. */
void counters_forget(struct counters *counters, uint32_t tid);

struct counters_lost {
    uint64_t samples, other_records;
};

/* Records that found no room. Unlike the rings' own reports, it includes the last ones. It is zero unless the
 * counters count them, as from Linux 6.0. */
struct counters_lost counters_lost(const struct counters *counters);
bool counters_count_losses(const struct counters *counters);
