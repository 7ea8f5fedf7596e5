/* Where to look for a runtime's perf map or jitdump. */
#pragma once

#include "jit/jit.h"

struct jit_file_query {
    int32_t pid;      /* as recorded */
    const char *path; /* at which the process wrote the file, as it saw it */
    bool only_in_jit_dir;
};

/* The first place that has something of that name, as a host path; or null. Free the result. */
char *jit_file_find(const struct jit_file_query *query, const struct jit_options *options);

/* Its place in a JIT folder that keeps apart processes with the same pid in different containers.
 * Free the result. */
char *jit_file_unique_name(const struct jit_file_query *query);
