/* Records in the layout that the plan asks of the kernel: reads the kernel's, builds others like them, and
 * hands both to the output. */
#pragma once

#include "base/build_id.h"
#include "perfdata/embedded.h"
#include "perfdata/recording.h"
#include "perfdata/writer.h"
#include "record/cache/touched_files.h"
#include "record/capture/taken_sample.h"
#include "record/output/output.h"
#include "record/sampling/plan.h"
#include "record/system/tasks.h"
#include "record/unwinding/finisher.h"

/* Whom a record is about, and when. The time is zero for what was there before the recording. */
struct origin {
    uint32_t pid, tid, cpu;
    uint64_t time;
    size_t event; /* the first, unless the record tells of another */
};

struct stream {
    struct record_output *output;
    uint64_t sample_type;
    clockid_t clock;
    struct recording planned;      /* the events, as the kernel lays out their samples */
    struct finisher *finisher;     /* null unless snapshots are unwound */
    struct touched_files *touched; /* null unless binaries go into the build-id cache */
    struct buffer record;          /* the one being built */
    struct trimmed_sample trimmed;
};

void stream_init(struct stream *stream, struct record_output *output, const struct record_options *options,
                 const struct plan *plan);
void stream_deinit(struct stream *stream);

/* Whether the recording has finished chains in place of this event's snapshots. */
static inline bool is_unwound_here(const struct plan *plan, const struct perf_event_attr *attr)
{
    return plan->unwinds && attr->sample_type & PERF_SAMPLE_STACK_USER;
}

/* The id under which a planned event appears in the recording, whichever counter took the sample. */
static inline uint64_t recorded_id(size_t event)
{
    return event + 1;
}

/* Splits a record of the kernel's, other than a sample, into its fields and the origin in its trailer. */
struct span stream_split(const struct stream *stream, struct span record, struct origin *origin);

/* Any thread may call these three. The id is zero if samples have none. */
uint64_t stream_time_of(const struct stream *stream, const struct record *record);
uint64_t stream_sample_id(const struct stream *stream, struct span record);
bool stream_decode_sample(const struct stream *stream, size_t event, struct span record,
                          struct taken_sample *sample);

/* Its snapshot is unwound, or else trimmed. It gets the recorded id of its event. False if it is lost. */
bool stream_add_sample(struct stream *stream, const struct taken_sample *sample);
/* Names the addresses that stand for gaps and ends in finished chains. */
void stream_add_chain_marks(struct stream *stream);

void stream_add(struct stream *stream, uint32_t type, uint16_t misc, struct span fields,
                const struct origin *origin);
void stream_add_name(struct stream *stream, struct span name, const struct origin *origin);
/* `mode` is PERF_RECORD_MISC_USER or _KERNEL. */
void stream_add_mapping(struct stream *stream, uint16_t mode, const struct task_mapping *mapping,
                        const struct build_id *id, const struct origin *origin);
void stream_add_embedded(struct stream *stream, const struct embedded *embedded);
/* A record that is only a header. */
void stream_add_marker(struct stream *stream, uint32_t type);
