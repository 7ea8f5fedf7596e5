/* What a perf map or a jitdump tells: which function lay where, and from when. */
#pragma once

#include "base/array.h"
#include "base/span.h"

enum {
    MAX_GENERATED_FUNCTION_SIZE = 1 << 30,
    POSITION_BITS = 54,
};

/* One function at one address. It borrows from the file. */
struct code_version {
    uint64_t position; /* were all versions laid end to end, a byte apart; set by code_log_add() */
    uint64_t address, size;
    uint64_t since, until; /* `until` is when it moved away, or zero */
    const char *name;
    int32_t writer; /* the pid in its record: a forked child can go on writing to its parent's jitdump */
    struct span code, eh_frame;
    struct span line_entries;
    uint64_t line_base; /* its address when the line entries were written */
};

/* A zeroed log is empty. */
struct code_log {
    uint64_t end_position; /* of the next version; may be set before the first */
    ARRAY(struct code_version) versions;
    ARRAY(uint64_t) positions; /* theirs again, close together for a search */

    /* The index is a segment tree, whose leaves lie between neighbouring edges of versions. Each version in a
     * node covers all of it, so no look-up passes over versions that are merely near. */
    ARRAY(uint64_t) edges;
    struct code_node *nodes;
    unsigned height;               /* of the highest node that is not empty */
    uint32_t *by_time, *by_writer; /* each node's versions; the second is null if all have one writer */
};

/* False, and nothing is added, unless the address and size can be those of code. */
bool code_log_add(struct code_log *log, const struct code_version *version);
/* Call it once, after the last addition. */
void code_log_index(struct code_log *log);
void code_log_deinit(struct code_log *log);

/* Who looks at an address, and when. With only the first two set, every version is in view. */
struct code_query {
    uint64_t address, time;
    /* In memory that no other process shares, it sees what it wrote itself, and what the log's first writer
     * had written by `forked_at`, which is UINT64_MAX for the log's own process. */
    bool is_private;
    int32_t pid;
    uint64_t forked_at;
};

/* The last version in view to be put at the address by that time; else the first one after, for runtimes log
 * code a moment after it can run. Of versions with equal times, the one added last counts. */
const struct code_version *code_log_find(const struct code_log *log, const struct code_query *query);
/* Whether another function than `version`, by name, was at `address` at any time. */
bool code_log_is_contested(const struct code_log *log, uint64_t address, const struct code_version *version);
const struct code_version *code_log_at_position(const struct code_log *log, uint64_t position);
