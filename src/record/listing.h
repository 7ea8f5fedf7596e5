/* The events that -e takes on this machine, for `unspool list` and `unspool-record --list`. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/warnings.h"

/* `wanted` is null or empty for all; or hw, cache, sw, pmu or tracepoint; or a part of a name, or a pattern.
 * Fails if there is none. */
bool events_list(const char *wanted, struct buffer *text, struct warnings *warnings, struct error *error);
