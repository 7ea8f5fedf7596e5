/* The stages that may follow the source, in their order. Each borrows its arguments. */
#pragma once

#include "resolve/stages/source.h"
#include "resolve/workers.h"

/* The leader of a group samples for all of it: each counter that moved makes a sample of its own event. */
struct stage *groups_stage_create(struct stage *upstream, const struct recording *recording);

/* Drops the samples that do not pass, and notes them in `refused` unless that is null. A stretch of a
 * thread's time is cut to its parts that pass. */
struct stage *filter_stage_create(struct stage *upstream, const struct sample_filter *filter,
                                  const uint64_t *start_time, struct refused_samples *refused);

struct unwinding_options {
    struct workers *workers;
    const enum arch *kernel_arch; /* it may change after a barrier */
    uint32_t max_stack;
    enum frames_wanted frames;   /* unless of every sample, no later stage may drop a sample */
    const struct stacks *stacks; /* to prefetch where the coming samples will be looked up */
};

/* Adds `unwound` and `fingerprint`. It reads ahead, to keep the workers busy. */
struct stage *unwinding_stage_create(struct stage *upstream, struct unwinding_options options);

struct stitching_options {
    struct stage *first_pass; /* another branch from `source`, which is learned from to its end */
    struct source *source;    /* rewound after that */
    uint32_t max_stack;
    uint64_t *stitched; /* counts the samples that gain frames */
};

/* Completes truncated stacks. Both branches must give the frames of every sample. */
struct stage *stitching_stage_create(struct stage *upstream, struct stitching_options options);

struct waits_options {
    const struct resolver_options *resolving;
    const struct recording *recording;
    struct stacks *stacks;
    struct event *events; /* room for two, which outlives the stage */
    struct warnings *warnings;
};

/* Makes waits and running time of switch records and samples. It needs source_give_thread_changes(), and the
 * frames of every sample, unfiltered: a filter follows it instead. */
struct stage *waits_stage_create(struct stage *upstream, struct waits_options options);
