/* From a recording's bytes to a stream of resolved samples, which the caller pulls in time order. */
#pragma once

#include "locate/binary_set.h"
#include "perfdata/recording.h"
#include "process/sample_unwinder.h"
#include "process/task_table.h"
#include "resolve/filter.h"
#include "resolve/stacks.h"

/* Which frames the caller reads. With fewer, resolving takes less time or memory. */
enum frames_wanted {
    FRAMES_OF_EVERY_SAMPLE,
    FRAMES_OF_EACH_STACK, /* it reads only resolver_stacks(), so a stack met before may come without frames */
    FRAMES_OF_EACH_BINARY, /* it asks only which binaries those stacks touch, so they may lack other frames */
};

/* Stretches of the threads' time come as samples of an event with WAIT_ROLE_THREAD_TIME: "off-cpu" for waits,
 * and "wall" for running. Each comes some time after its end, and has no `record`. */
enum waits_wanted {
    WAITS_NONE,
    WAITS_ONLY, /* in place of the recorded samples; a recording without waits fails */
    WAITS_AND_RUNNING,
};

/* Borrowed for the life of the resolver. All but `input` may be zero. */
struct resolver_options {
    const char *input; /* a file, a directory, an archive, or "-" */
    struct search_options search;
    enum arch arch;     /* overrides the recording's */
    uint32_t max_stack; /* frames */

    struct sample_filter filter;
    bool keeps_groups; /* a sample that carries its group's counters stays one, not one for each event */
    bool stitch;       /* the recording is then read twice */
    enum frames_wanted frames;
    enum waits_wanted waits;
    bool adds_waits; /* the recorded samples, and also waits and running if the recording has waits */

    /* What is pulled besides samples. */
    bool with_records, with_pauses, with_progress;
    bool with_renewals;   /* they come only in a stream, and never with waits or stitching */
    bool renews_binaries; /* a renewal forgets those in use too: their files are closed and read anew */

    unsigned jobs;             /* threads in all; zero for one on each processor */
    unsigned max_default_jobs; /* bounds that default */
    bool releases_input_early; /* once the process has grown large: less memory, at some cost in time */
};

enum thread_state {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_PREEMPTED,
};

enum {
    THREAD_STATE_COUNT = THREAD_PREEMPTED + 1,
};

/* Valid until the next pull, but `task->comm` lives until a renewal, one pointer for each text. */
struct resolved_sample {
    const struct record *record;
    const struct sample *sample;
    const struct task_view *task;
    const struct unwound *unwound;        /* a frame for each place of the stack */
    struct stack_fingerprint fingerprint; /* of `unwound` */
    uint32_t stack;                       /* its number in resolver_stacks() */
    enum thread_state state; /* a wait begins at `sample->time`, and lasts `sample->period` nanoseconds */
    bool is_sum;             /* of waits that perf added up: its time is made up */
};

enum pulled {
    PULLED_SAMPLE,
    PULLED_RECORD, /* one that is no sample, in its turn; only `record` is set */
    PULLED_PAUSE, /* a live input has nothing to read, and all before has been pulled: time to flush output */
    PULLED_PROGRESS, /* now and then: time to show resolver_progress() */
    PULLED_RENEWAL, /* now and then, when much of what is held may be of no more use: call resolver_renew() */
    PULLED_BARRIER, /* only between stages: see stages/stage.h */
    PULLED_END,
    PULLED_FAILED,
};

struct resolver_progress {
    uint64_t bytes_read, bytes; /* `bytes` is zero if the input's length is not known */
};

/* Figures for the samples that passed the filter, unless noted. All but `arch` are whole only at the end. */
struct resolver_summary {
    uint64_t sample_records; /* in the whole recording, over all events */
    uint64_t lost;           /* samples that the kernel could not deliver */
    uint64_t samples;
    uint64_t ends[END_COUNT];
    uint64_t with_gap, stitched;
    uint64_t first_time, last_time;
    uint64_t time_in_state[THREAD_STATE_COUNT], unseen_time; /* nanoseconds, if waits were wanted */
    uint64_t start_time; /* of the first sample or switch, passed or not; known once that is read */
    struct refused_samples refused;
    enum arch arch; /* recorded, given or inferred */
    bool is_cut;    /* the recording was not finished */
};

struct resolver *resolver_open(const struct resolver_options *options, struct warnings *warnings,
                               struct error *error);
/* At any point of the stream. Until then, or until the stream is over, other threads may add warnings. */
void resolver_close(struct resolver *resolver);

/* Not to be called again after PULLED_END or PULLED_FAILED. A recording without samples is no failure. */
enum pulled resolver_pull(struct resolver *resolver, struct resolved_sample *sample, struct error *error);

/* Right after PULLED_RENEWAL. Forgets all stacks and places, and what belonged only to processes that have
 * ended, so that a stream can go on for days. Binaries that stay keep their address, but not their index.
 * With `renews_binaries` none stays. */
void resolver_renew(struct resolver *resolver);
/* Makes PULLED_RENEWAL come soon, where it comes at all. */
void resolver_hasten_renewal(struct resolver *resolver);

struct resolver_progress resolver_progress(const struct resolver *resolver);
const struct container *resolver_container(const struct resolver *resolver);
const struct recording *resolver_recording(const struct resolver *resolver);
const struct resolver_summary *resolver_summary(const struct resolver *resolver);
const struct stacks *resolver_stacks(const struct resolver *resolver);
struct binary_set *resolver_binaries(const struct resolver *resolver);
