/* A recording's events, as `perf evlist` prints them. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

enum event_detail {
    EVENT_NAME,
    EVENT_RATE,
    EVENT_ATTRIBUTES, /* all that are not zero */
};

void event_list_append(struct buffer *out, const struct recording *recording, enum event_detail detail);
