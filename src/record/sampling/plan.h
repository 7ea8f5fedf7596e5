/* What will be asked of the kernel: the user's wishes, cut down by trial to what this machine allows. */
#pragma once

#include "base/arch.h"
#include "base/warnings.h"
#include "record/options.h"
#include "record/sampling/syscall.h"

struct planned_event {
    struct perf_event_attr attr;
    char name[EVENT_NAME_SIZE + sizeof ":ukppp"]; /* as perf would print it */
};

struct planned_cpu {
    int number;
    bool is_sampled; /* the others are only tracked: a task may map a library while it runs there */
    bool is_online;  /* the others may come online later, so they are tried, but need not work */
};

struct plan {
    enum arch arch; /* the kernel's */
    ARRAY(struct planned_cpu) cpus;
    /* All have one sample_type and one set of fields in the trailer of records that are not samples. */
    ARRAY(struct planned_event) events;
    /* An event that takes no samples, but reports mappings, names, forks and exits. */
    struct perf_event_attr tracker;
    bool unwinds; /* snapshots become finished chains before they are written */
};

/* Each fallback is told in `warnings`. `plan` needs plan_deinit() whatever the result. */
bool plan_init(struct plan *plan, const struct record_options *options, struct warnings *warnings,
               struct error *error);
void plan_deinit(struct plan *plan);

bool plan_samples_kernel(const struct plan *plan);
/* About how many bytes a busy processor puts into its ring buffer each second. */
uint64_t plan_byte_rate(const struct plan *plan);
