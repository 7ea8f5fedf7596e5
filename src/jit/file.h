/* One perf map or jitdump that a process may have written. It is sought and read on first need. */
#pragma once

#include "base/buffer.h"
#include "base/once.h"
#include "jit/growing_map.h"
#include "jit/jitdump.h"
#include "jit/places.h"

struct jit_process {
    int32_t pid;
    const struct jit_options *options;
    struct warnings *warnings;
};

/* In the order in which they are asked. */
enum file_role {
    ROLE_MAPPED_DUMP,
    ROLE_UNMAPPED_DUMP, /* the recording may have missed the mapping */
    ROLE_MAP,
    ROLE_INIT_MAP, /* perf-1.map, handed over by the user: only a container has a runtime as process 1 */
    ROLE_COUNT,
};

struct jit_file {
    const struct jit_process *process;
    enum file_role role;
    char *path;
    uint64_t known_since;

    struct once loaded;
    char *host_path; /* null if it was not found or cannot be read */
    uint64_t size;
    struct buffer text;
    struct span mapping;
    struct jitdump dump;
    struct code_log log;
    uint64_t clock_shift; /* add it to a sample's time */
    bool is_timed;        /* times can be trusted to tell versions apart */
    atomic_bool has_warned;

    struct growing_map *growth; /* of a perf map beside a stream; else null */
};

/* Borrows `process`, and takes over `path`. */
struct jit_file *jit_file_create(const struct jit_process *process, enum file_role role, char *path,
                                 uint64_t known_since);
void jit_file_destroy(struct jit_file *file);

/* For any thread. The query's times are the recording's. */
const struct code_version *jit_file_locate(struct jit_file *file, const struct code_query *query);
/* Null until the file has been read. */
const struct code_version *jit_file_at_position(const struct jit_file *file, uint64_t position);

struct jit_file_query jit_file_query_of(const struct jit_file *file);
