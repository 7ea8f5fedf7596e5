/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/records.h"

/* Copies the recorded perf_event_attr and its array of ids. */
void events_add(struct recording *recording, struct span attr, struct span ids);

/* That many events from `leader` on, which must exist, were opened as one group. */
void events_group(struct recording *recording, size_t leader, size_t count);

/* Each is null if there is no such event. */
struct event *event_by_id(const struct recording *recording, uint64_t id);
const struct event *event_among_several(const struct recording *recording, const struct record *record);

static inline const struct event *event_of_sample(const struct recording *recording,
                                                  const struct record *record)
{
    return recording->events.count == 1 ? recording->events.items[0] : event_among_several(recording, record);
}

/* When a record of the kernel's happened; 0 if it does not say. */
uint64_t record_time(const struct recording *recording, const struct record *record);

/* Where one that is no sample happened; each is -1 if it does not say. */
struct record_origin {
    int32_t pid, tid, cpu;
};

struct record_origin record_origin(const struct recording *recording, const struct record *record);

bool event_has_flag(const struct recording *recording, const struct event *event, enum attr_flag flag);

/* Where a flag lies in a recorded attr: compilers fill bit fields from the top on big-endian machines. */
static inline uint8_t attr_flag_mask(enum attr_flag flag, bool swap)
{
    return (uint8_t)(swap != HOST_IS_BIG_ENDIAN ? 0x80 >> flag % 8 : 1 << flag % 8);
}
