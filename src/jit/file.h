/* One perf map or jitdump that a process may have written. It is sought and read on first need. */
#pragma once

#include "base/buffer.h"
#include "base/once.h"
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

    struct jit_file *reread; /* the same file as it was later, if it grew */
    uint64_t reread_size;    /* in all */
};

/* Borrows `process`, and takes over `path`. */
struct jit_file *jit_file_create(const struct jit_process *process, enum file_role role, char *path,
                                 uint64_t known_since);
void jit_file_destroy(struct jit_file *file);

/* For any thread. */
const struct code_version *jit_file_locate(struct jit_file *file, uint64_t address, uint64_t time);
/* For one thread: in the file as it is now. Valid until the next call. */
const struct code_version *jit_file_locate_afresh(struct jit_file *file, uint64_t address);

struct jit_file_query jit_file_query_of(const struct jit_file *file);
