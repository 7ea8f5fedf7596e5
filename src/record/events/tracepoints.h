/* The kernel's tracepoints, and the probes that were added to them, from tracefs. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/events/choice.h"

/* Appends those that match both patterns, which may have * ? and [], with their names, types and configs.
 * Fails only if tracefs cannot be read. */
bool tracepoints_find(const char *systems, const char *names, event_choices *found, struct error *error);

/* Appends perf's tracing data, which says how to take samples' raw bytes apart and print them. Nothing if
 * no event is a tracepoint. */
void tracepoints_describe(const event_choices *events, struct buffer *data);
