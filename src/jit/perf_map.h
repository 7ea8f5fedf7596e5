/* perf-PID.map: a line "START SIZE NAME" for each generated function, in hexadecimal and without times. */
#pragma once

#include "base/buffer.h"
#include "jit/code_log.h"

enum {
    MAX_PERF_MAP_SIZE = 1 << 30,
};

/* Rewrites `text`, from which the log then borrows. Returns the number of lines that it could not read. */
size_t perf_map_read(struct buffer *text, struct code_log *log);
