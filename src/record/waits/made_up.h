/* Records about waits that the kernel does not write, laid out as if it had. Each replaces `record`. */
#pragma once

#include "perfdata/waits.h"
#include "record/sampling/plan.h"
#include "record/waits/lookout.h"

/* All need the recording's trailer to have a processor and an id. */
void make_look_sample(const struct sighting *sighting, const struct perf_event_attr *attr, uint64_t id,
                      struct buffer *record);
void make_switch_mark(bool is_recording, enum switch_mark_cause cause, uint64_t time, struct buffer *record);
void make_runnable_mark(const struct sighting *sighting, struct buffer *record);
