/* What a recording says of its machine, command and events, as comment lines in perf's words. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

/* `with_topology` adds processors, memory nodes and caches. */
void header_append(struct buffer *out, const struct recording *recording, bool with_topology);
