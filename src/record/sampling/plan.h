/* What will be asked of the kernel: the user's wishes, cut down by trial to what this machine allows. */
#pragma once

#include "base/arch.h"
#include "base/buffer.h"
#include "base/warnings.h"
#include "record/options.h"
#include "record/sampling/syscall.h"

struct planned_event {
    struct perf_event_attr attr;     /* as its samples are laid out; but see groups.h */
    char name[EVENT_NAME_SIZE + 16]; /* as perf would print it */
    id_list cpus;                    /* those that have its counter; empty for all */
    const char *filter;
    bool excludes_recorder;
    size_t group_size; /* in a group's leader */
    bool is_member;    /* of the group of the last leader before it */
    bool is_read;      /* its group has :S */
    bool refuses_inheritance;
    uint8_t gear; /* plus one; zero unless it is one: see gears.h */
};

struct planned_cpu {
    int number;
    bool is_sampled; /* the others are only tracked: a task may map a library while it runs there */
    bool is_online;  /* the others may come online later, so they are tried, but need not work */
};

struct plan {
    enum arch arch; /* the kernel's */
    ARRAY(struct planned_cpu) cpus;
    /* All have one set of fields in the trailer of records that are not samples. */
    ARRAY(struct planned_event) events;
    /* An event that takes no samples, but reports mappings, names, forks and exits. */
    struct perf_event_attr tracker;
    bool unwinds;        /* snapshots become finished chains before they are written */
    size_t switch_event; /* the index of the one with the switch records, if any has them */
    bool has_gears;
    /* Trials of tracepoints. To close a tracepoint's last event takes the kernel tens of milliseconds. */
    id_list held;
};

/* Each fallback is told in `warnings`. `plan` needs plan_deinit() whatever the result. */
bool plan_init(struct plan *plan, const struct record_options *options, struct warnings *warnings,
               struct error *error);
void plan_deinit(struct plan *plan);

/* What to open an event with, but for how it starts and is inherited. */
struct perf_event_attr planned_event_attr(const struct planned_event *event);
bool planned_event_runs_on(const struct planned_event *event, int cpu);

/* Appends a line for each event. */
void plan_describe(const struct plan *plan, struct buffer *text);

bool plan_samples_kernel(const struct plan *plan);
/* About how many bytes a busy processor puts into its ring buffer each second. */
uint64_t plan_byte_rate(const struct plan *plan);
