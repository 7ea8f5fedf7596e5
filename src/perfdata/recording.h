/* What a recording says about itself. A pipe recording reveals it piece by piece, as it is read. */
#pragma once

#include "base/arch.h"
#include "base/array.h"
#include "perfdata/sample.h"

/* Strings are null where they were not recorded. */
struct recording {
    const char *name; /* for messages: its path, or "standard input" */
    ARRAY(struct event *) events;
    enum arch arch;           /* the kernel's, as recorded */
    const char *machine_name; /* as recorded, also for architectures that unspool does not unwind */
    const char *hostname, *kernel_release, *perf_version;
    const char *command_line;
    struct span tracing_data; /* tracepoint formats */
};
