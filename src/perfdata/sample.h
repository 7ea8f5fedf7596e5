/* One sample record, decoded. Its spans borrow from the record. */
#pragma once

#include "base/cursor.h"

/* What an event's samples tell of waits. */
enum wait_role {
    WAIT_ROLE_NONE,
    WAIT_ROLE_SWITCH,      /* where a thread leaves the processor */
    WAIT_ROLE_LOOK,        /* where the recorder found a thread blocked */
    WAIT_ROLE_WHOLE,       /* where and for how long a thread slept: perf's --off-cpu */
    WAIT_ROLE_THREAD_TIME, /* not recorded, but made from those: `period` nanoseconds from `time` on */
};

/* An event that was recorded. */
struct event {
    uint32_t index;
    const char *name; /* as perf would print it, such as "cycles:u" */
    uint32_t type;
    uint64_t config;
    uint64_t sample_type;
    uint64_t user_register_mask;
    uint32_t user_stack_size;  /* bytes asked for in each snapshot */
    uint16_t max_chain_length; /* the kernel's limit on a chain; zero if not recorded */
    bool excludes_user_chain;
    bool uprobe_adds_caller; /* if a sample is in user mode: see uprobes.h */
    /* Stands for it and its like on other kinds of core; null without any. */
    const struct event *on_all_cores;
    enum wait_role wait_role;

    /* What else decides how its records are laid out and read. */
    uint64_t fixed_period; /* zero if it is sampled at a frequency */
    uint64_t frequency;    /* zero unless it is */
    uint64_t read_format, branch_sample_type;
    uint8_t user_register_count;
    uint8_t time_offset;      /* in a sample's body */
    bool has_branch_counters; /* it or another event of its group asks for them */
    bool has_record_ids;      /* records other than samples end in its ids and a time */
    bool is_inherited, defers_user_chain, uses_monotonic_clock;

    /* As recorded, in the recording's byte order. */
    struct span attr, ids;
};

/* The one event that stands for it on every kind of core. */
static inline const struct event *event_on_any_core(const struct event *event)
{
    return event->on_all_cores ? event->on_all_cores : event;
}

bool event_has_call_graphs(const struct event *event);
/* perf's --off-cpu since 6.16: see off_cpu_sample_unpack(). */
bool event_has_raw_chains(const struct event *event);
/* `--call-graph lbr`: its branch stack holds the calls in progress. */
bool event_has_lbr_stacks(const struct event *event);
/* Whether its period is in nanoseconds. */
bool event_is_clock(const struct event *event);

enum register_abi {
    REGISTER_ABI_NONE,
    REGISTER_ABI_32,
    REGISTER_ABI_64,
};

/* Fields that the event does not sample are zero or empty; pid, tid and cpu are then -1. */
struct sample {
    const struct event *event;
    bool swap;     /* the spans are not in the host's byte order */
    uint16_t misc; /* of the record header: it holds the processor mode */
    int32_t pid, tid, cpu;
    uint64_t ip, time, address, weight;
    uint64_t period; /* from the event's fixed period where it is not sampled; else 1 */

    struct span chain;          /* u64 entries, with their context markers */
    struct span deferred_chain; /* the user part, where it arrived in a later record */
    struct span lbr_stack;      /* u64 triples of from, to and flags; innermost first */
    struct span raw;
    struct span notes;    /* on a finished chain, without their tail; empty if they are too new to be read */
    struct span counters; /* PERF_SAMPLE_READ, laid out by the event's read_format */

    enum register_abi register_abi;
    struct span user_registers; /* a u64 for each bit of the event's user_register_mask */
    struct span user_stack;     /* only the valid bytes; the first is at the sampled stack pointer */
    uint64_t user_stack_room;   /* bytes set aside for it: when all are valid, the stack may go on */
};

/* The offsets in a sample record of the parts that hold the stack. An absent part is an empty range. */
struct sample_layout {
    size_t chain_start, chain_end;       /* with its count */
    size_t raw_end;                      /* raw data follows the chain */
    size_t snapshot_start, snapshot_end; /* an LBR stack, user registers and stack */
};

struct record;

/* False if the record is too short for its event. `layout` may be null. */
bool sample_decode(const struct record *record, const struct event *event, struct sample *sample,
                   struct sample_layout *layout);

/* The id of the cgroup of a sample that has been decoded; zero if it is not known. */
uint64_t sample_cgroup(const struct record *record, const struct event *event);

/* The `index`th of the sample's counters. False past the last, and if they do not say whose they are. */
bool sample_counter(const struct sample *sample, size_t index, uint64_t *id, uint64_t *value);

/* Its branch stack of any kind: u64 triples of from, to and flags, latest first. */
struct span sample_branches(const struct record *record, const struct sample *sample);
