/* The whole way from a recording's bytes to resolved samples in time order. */
#pragma once

#include "locate/binary_set.h"
#include "perfdata/recording.h"
#include "resolve/stacks.h"
#include "unwind/unwinder.h"

struct id_range {
    int32_t first, last;
};

struct time_range {
    uint64_t first, last; /* nanoseconds, inclusive */
};

/* An empty list lets everything pass. */
struct sample_filter {
    ARRAY(const char *) events; /* names, with or without their modifiers */
    ARRAY(struct id_range) pids, tids, cpus;
    ARRAY(const char *) comms;
    ARRAY(struct time_range) times;
};

/* Borrowed for the life of the profile. */
struct resolver_options {
    const char *input; /* a file, a directory, an archive, or "-" */
    struct search_options search;
    enum arch arch; /* overrides the recording's */
    struct sample_filter filter;
    uint32_t max_stack; /* zero for the default */
    unsigned jobs;      /* threads in all; zero to suit the machine */
    bool stitch;
    bool only_counts; /* the handler reads no frames of `unwound`, so a sample may come without them */
    /* For a caller that asks only which binaries the frames touch: stacks then keep just enough frames to
     * tell, and memory is spared. */
    bool is_frugal;
    /* Called now and then on the caller's thread, if set. `total` is zero for a stream. */
    void (*progress)(void *context, uint64_t bytes_read, uint64_t total);
    void *progress_context;
};

/* Valid during the call that receives it; `comm` lives as long as the profile, one pointer for each text. */
struct resolved_sample {
    const struct sample *sample;
    const char *comm;
    uint32_t stack;
    const struct unwound *unwound;          /* a frame for each place of the stack */
    const struct address_space *user_space; /* with anonymous data mappings, where they were recorded */
    const struct record *record;
};

enum {
    REFUSED_THREADS_KEPT = 8,
};

/* A glimpse of the samples that did not pass the filter, to tell the user what would. */
struct refused_samples {
    uint64_t first_time, last_time;
    bool has_cpus;
    struct refused_thread {
        const char *comm;
        int32_t pid, tid;
    } threads[REFUSED_THREADS_KEPT]; /* the first that were met */
    size_t thread_count;
    bool has_more_threads;
};

/* Figures for the samples that passed the filter, unless noted. */
struct resolver_summary {
    uint64_t sample_records; /* in the whole recording, over all events */
    uint64_t lost;           /* samples that the kernel could not deliver */
    uint64_t samples;
    uint64_t ends[END_COUNT];
    uint64_t with_gap, stitched;
    uint64_t first_time, last_time;
    struct refused_samples refused;
    enum arch arch; /* recorded, given or inferred */
    bool is_cut;    /* the recording was not finished */
};

typedef bool sample_handler(void *context, const struct resolved_sample *sample, struct error *error);

typedef bool record_handler(void *context, const struct record *record, struct error *error);
typedef void pause_handler(void *context);

struct resolver *resolver_open(const struct resolver_options *options, struct warnings *warnings,
                               struct error *error);
void resolver_close(struct resolver *resolver);

/* Reads the recording (twice, to stitch) and hands each sample that passes the filter to `handler`, on the
 * caller's thread. `handler` may be null. A recording without samples is no failure here. */
bool resolver_run(struct resolver *resolver, sample_handler *handler, void *context, struct error *error);

/* Each is optional, is called before resolver_run(), and sets a handler that gets the context given there. */
/* For when a live stream has nothing to read and all samples so far are handled: the time to flush output. */
void resolver_on_pause(struct resolver *resolver, pause_handler *handler);
/* For every record that is no sample, in its turn. A sample record then stays one sample, whatever counters
 * of other events it carries. */
void resolver_on_record(struct resolver *resolver, record_handler *handler);

const struct container *resolver_container(const struct resolver *resolver);
const struct recording *resolver_recording(const struct resolver *resolver);
const struct resolver_summary *resolver_summary(const struct resolver *resolver);
const struct stacks *resolver_stacks(const struct resolver *resolver);
struct binary_set *resolver_binaries(const struct resolver *resolver);
