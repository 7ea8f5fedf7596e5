/* Builds records as the kernel would have written them, and hands them to the output. */
#pragma once

#include "base/build_id.h"
#include "perfdata/embedded.h"
#include "perfdata/writer.h"
#include "record/output/output.h"
#include "record/system/tasks.h"

/* Whom a record is about, and when. The time is zero for what was there before the recording. */
struct origin {
    uint32_t pid, tid, cpu;
    uint64_t time;
};

struct stream {
    struct record_output *output;
    uint64_t sample_type;
    struct buffer record; /* the one being built */
};

/* The id under which a planned event appears in the recording, whichever counter took the sample. */
static inline uint64_t recorded_id(size_t event)
{
    return event + 1;
}

/* Splits a record of the kernel's, other than a sample, into its fields and the origin in its trailer. */
struct span stream_split(const struct stream *stream, struct span record, struct origin *origin);

void stream_add(struct stream *stream, uint32_t type, uint16_t misc, struct span fields,
                const struct origin *origin);
void stream_add_name(struct stream *stream, struct span name, const struct origin *origin);
/* `mode` is PERF_RECORD_MISC_USER or _KERNEL. */
void stream_add_mapping(struct stream *stream, uint16_t mode, const struct task_mapping *mapping,
                        const struct build_id *id, const struct origin *origin);
void stream_add_embedded(struct stream *stream, const struct embedded *embedded);
/* A record that is only a header. */
void stream_add_marker(struct stream *stream, uint32_t type);
