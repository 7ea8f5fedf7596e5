/* What a recording says about itself. A pipe recording reveals it piece by piece, as it is read. */
#pragma once

#include "base/arch.h"
#include "base/arena.h"
#include "base/array.h"
#include "base/build_id.h"
#include "base/table.h"
#include "perfdata/format.h"
#include "perfdata/sample.h"

/* An entry of the table that says which build of each file was recorded. */
struct recorded_build {
    struct build_id id;
    const char *path;
};

/* What an event had counted in a thread at its end, with `record -s`. There may be one for each processor. */
struct thread_count {
    int32_t pid, tid;
    const struct event *event;
    uint64_t value;
};

/* Strings are null where they were not recorded. */
struct recording {
    const char *name; /* for messages: its path, or "standard input" */
    ARRAY(struct event *) events;
    enum arch arch;           /* the kernel's, as recorded */
    const char *machine_name; /* as recorded, also for architectures that unspool does not unwind */
    const char *hostname, *kernel_release, *perf_version;
    const char *command_line;
    bool has_date;
    uint64_t date;            /* when the recorder started, in nanoseconds since 1970 */
    uint64_t date_offset;     /* a sample's time plus this is in nanoseconds since 1970; it may wrap around */
    struct span tracing_data; /* tracepoint formats */
    ARRAY(struct recorded_build) builds;
    ARRAY(struct thread_count) thread_counts;
    struct table cgroups; /* their paths, by id */
    /* By feature: those that only describe the machine or the run. */
    struct span descriptions[FEATURE_SAMPLE_TIME + 1];
    bool swap; /* it is not in the host's byte order */

    struct table events_by_id;
    struct arena arena; /* holds the events, strings and bytes above */
};

void recording_deinit(struct recording *recording);

/* Takes in a feature section, or the same bytes from a RECORD_HEADER_FEATURE. Unknown ones are skipped. */
void recording_read_feature(struct recording *recording, uint64_t feature, struct span bytes);
bool recording_uses_feature(uint64_t feature);
/* Takes in what a record says about the recording, if it is of a type that does. */
void recording_read_record(struct recording *recording, const struct record *record);

/* One of its descriptions; empty if it was not recorded. */
static inline struct cursor recording_feature(const struct recording *recording, enum feature feature)
{
    return cursor_over(recording->descriptions[feature], recording->swap);
}
