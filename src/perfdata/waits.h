/* What a recording tells of threads that are off the processor. */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/records.h"

/* The name of the recorder's event for WAIT_ROLE_LOOK. */
#define LOOK_EVENT_NAME "blocked-threads"

/* The recorder tells when it records switches with UNTHROTTLE and THROTTLE records of this event id, which
 * the kernel never gives out. */
#define SWITCH_MARK_ID UINT64_C(0)

/* Such a record's stream id. */
enum switch_mark_cause {
    MARK_BY_CHOICE,
    MARK_BY_OVERFLOW, /* a ring buffer is full, which the kernel tells only afterwards */
    /* These tell instead of one thread that has made no switch yet. */
    MARK_OF_RUNNABLE, /* it is on a processor, or waits for one */
    MARK_OF_STARVED,  /* it waits for one */
};

/* `fields` are those of such a record. */
bool is_switch_mark(struct cursor fields);

/* Sets each event's `wait_role`, once all have their names. */
void waits_mark_events(struct recording *recording);

bool recording_has_switch_records(const struct recording *recording);
bool recording_has_wait_role(const struct recording *recording, enum wait_role role);
/* Whether it tells how long threads waited. */
bool recording_has_waits(const struct recording *recording);

/* Since 6.16, perf's --off-cpu keeps task, length and chain in the raw data. This moves them to their fields.
 * False if the data is too short. */
bool off_cpu_sample_unpack(struct sample *sample);
/* Whether perf added up several waits in it when it ended. Such a sample's time means nothing. */
bool off_cpu_sample_is_sum(const struct sample *sample);

enum thread_change_kind {
    THREAD_BLOCKS,
    THREAD_IS_PREEMPTED,
    THREAD_RESUMES,
    THREAD_STARTS,
    THREAD_EXITS,
    THREAD_IS_NAMED,
    THREAD_EXECUTES,
    THREAD_IS_RUNNABLE,
    THREAD_IS_STARVED,
    /* These are of no one thread. */
    THREAD_CHANGES_LOST,     /* since the last record of this processor */
    THREAD_CHANGES_RECORDED, /* from now on, or still */
    THREAD_CHANGES_NOT_RECORDED,
    THREAD_CHANGES_BEING_LOST, /* until they are recorded */
};

struct thread_change {
    enum thread_change_kind kind;
    int32_t pid, tid, cpu; /* -1 where the record does not tell */
    uint64_t time;
};

/* False for any other record, and for one without a time. */
bool thread_change_decode(const struct recording *recording, const struct record *record,
                          struct thread_change *change);
