/* libtraceevent, in a process of its own. It trusts both the formats and the samples: a division by a field
 * that is zero, or a damaged length, would otherwise end the whole program. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

/* Where a format asks for a kernel function's name, the text has its address in hexadecimal between these. */
#define FUNCTION_MARK "\x1b\x02"
#define FUNCTION_MARK_END "\x1b\x03"

/* A zeroed printer is not running. */
struct tracepoint_printer {
    pid_t process;
    int socket;
    bool was_too_slow; /* it is then asked no more, or each event would cost as much again */
};

enum printer_result {
    PRINTER_DONE,
    PRINTER_NO_FORMAT,
    PRINTER_FAILED, /* it has stopped */
};

/* Starts the printer if need be, and replaces `text` with the fields in `raw`. */
enum printer_result tracepoint_printer_print(struct tracepoint_printer *printer, struct span tracing_data,
                                             uint64_t id, struct span raw, struct buffer *text);
void tracepoint_printer_stop(struct tracepoint_printer *printer);
