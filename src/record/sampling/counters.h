/* The open events: a tracker and the planned events, for each recorded thread on each processor. */
#pragma once

#include "base/table.h"
#include "record/sampling/exits.h"
#include "record/sampling/groups.h"

struct counter {
    int descriptor;
    size_t ring_index;
    bool is_tracker;
    bool has_switches; /* their records */
    uint8_t gear;      /* as in its planned event */
    bool is_member;    /* it runs when its group's leader does */
    uint8_t lost_word; /* where read() puts its losses */
};

struct counters_lost {
    uint64_t samples, other_records;
};

struct counters {
    const struct plan *plan;
    const struct rings *rings;
    ARRAY(struct counter) each;
    struct exit_watch exits;
    struct group_reader *groups; /* null without :S */
    bool is_sampling, is_inherited;
    /* For the thread that drains the rings. Times are on the records' clock, and zero for never. */
    atomic_size_t gear;
    _Atomic uint64_t start_time, stop_time; /* when the last had started; when the first was to stop */
    struct counters_lost lost_by_closed;
    id_list processes;        /* those attached to */
    struct table event_of_id; /* the kernel's id to 1 + the index of the planned event */

    /* A thread that starts while the recorder attaches may inherit counters, and get its own too. */
    bool may_overlap;
    struct table sources; /* thread, ring and event to the id whose samples are kept */
};

/* Tracking starts at once. Sampling starts when `command` executes, if that is what is recorded and -D is not
 * given, or else at counters_start(). `counters` needs counters_deinit() whatever the result. */
bool counters_init(struct counters *counters, const struct record_options *options, const struct plan *plan,
                   const struct rings *rings, int command, struct error *error);
void counters_deinit(struct counters *counters);

void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);
/* While they run: lets that gear sample in place of the present one. */
void counters_shift(struct counters *counters, size_t gear);

/* For the whole machine only. The nanoseconds that a processor's tracker has run; false if it has none. */
bool counters_tracked_time(const struct counters *counters, size_t ring_index, uint64_t *time);
/* Likewise. Replaces a processor's events; if one cannot be opened, it is left with none. */
bool counters_reopen(struct counters *counters, size_t ring_index);

/* rings_drain(), but a sample of a group with :S comes as one for each of its events. */
bool counters_drain(const struct counters *counters, struct rings *rings, record_handler *handler,
                    void *context);

/* A descriptor that hangs up when its thread, and all that it started, have ended; -1 once every one has. */
int counters_watch(struct counters *counters);

/* Which planned event a sample with this id belongs to. The thread that drains the rings asks too. */
size_t counters_event(const struct counters *counters, uint64_t id);
/* False if the sample doubles another counter's. */
bool counters_claim(struct counters *counters, uint64_t id, uint32_t tid, size_t ring_index, size_t event);
/* For when a thread id passes to another thread. */
void counters_forget(struct counters *counters, uint32_t tid);

/* Records that found no room. Unlike the rings' own reports, it includes the last ones. It is zero unless the
 * counters count them, as from Linux 6.0. */
struct counters_lost counters_lost(const struct counters *counters);
bool counters_count_losses(const struct counters *counters);
