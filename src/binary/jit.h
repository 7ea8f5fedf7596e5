/* One process's generated code, from its perf map and its jitdump, as a binary that does not change:
 * each version of each function has offsets of its own. Files are read on first need, by any thread. */
#pragma once

#include "binary/binary_set.h"

struct jit;

/* `options` and `warnings` are borrowed. Touches no file. */
struct jit *jit_create(int32_t pid, const struct search_options *options, struct warnings *warnings);
void jit_destroy(struct jit *jit);

/* For the ordering thread, with every file that the process maps: a jitdump announces itself that way. */
void jit_note_mapping(struct jit *jit, const char *path, uint64_t time);
/* For the ordering thread: the pid that the process has inside its container. */
void jit_note_inner_pid(struct jit *jit, int32_t pid);

/* The offset of the code that was at `address` at `time`. Where no function is known, it is `address`. */
uint64_t jit_locate(struct jit *jit, uint64_t address, uint64_t time);

struct jit_function {
    const char *name;
    uint64_t offset;  /* of its first byte, as from jit_locate() */
    uint64_t address; /* of its first byte, in the process */
    uint64_t size;
    struct span code;     /* empty when it comes from a perf map */
    struct span eh_frame; /* empty without unwind data */
    uint64_t eh_frame_address;
};

bool jit_find_function(struct jit *jit, uint64_t offset, struct jit_function *function);
