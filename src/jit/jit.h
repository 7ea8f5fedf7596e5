/* One process's generated code, from its perf map and its jitdump, as a binary that does not change:
 * each version of each function has offsets of its own. Files are read on first need, by any thread. */
#pragma once

#include "base/span.h"
#include "base/warnings.h"
#include "jit/code_log.h"

/* Where to look for the files, and what is known of the recording. Null where not given. */
struct jit_options {
    const char *jit_dir;
    const char *const *sysroots;
    size_t sysroot_count;
    const char *recording_path; /* null for a stream */
    bool only_in_jit_dir;
    bool may_be_this_host;
    bool clock_is_monotonic; /* samples carry CLOCK_MONOTONIC times */
};

struct jit;

/* Both pointers are borrowed. Touches no file, and does not yet look at `options`. */
struct jit *jit_create(int32_t pid, const struct jit_options *options, struct warnings *warnings);
void jit_destroy(struct jit *jit);

/* Whether a mapping of that file tells of generated code: a jitdump announces itself that way. */
bool jit_cares_for_mapping(const char *path);
/* For the ordering thread, with each such mapping.
 * It counts for addresses located at `time` or later, so it does not matter how far ahead that thread is. */
void jit_note_mapping(struct jit *jit, const char *path, uint64_t time);
/* For the ordering thread, before the process's samples: the pid that it has inside its container. */
void jit_note_inner_pid(struct jit *jit, int32_t pid);

/* Gives a new one all that was noted for an earlier one of the same process. Its files are read anew. */
void jit_inherit(struct jit *jit, const struct jit *earlier);

/* The offset of the function's byte that the query sees. False if no file describes one; the offset is then
 * the address. A return address may lie just past its function: locate the byte before it, and add one. */
bool jit_locate(struct jit *jit, const struct code_query *query, uint64_t *offset);
/* The address for which jit_locate() gave `offset`. */
uint64_t jit_address_of(const struct jit *jit, uint64_t offset);

struct jit_function {
    const char *name;
    const char *producer; /* see producer.h */
    uint64_t offset;      /* of its first byte, as from jit_locate() */
    uint64_t address;     /* of its first byte, in the process */
    uint64_t size;
    struct span code;     /* empty when it comes from a perf map */
    struct span eh_frame; /* empty without unwind data */
    uint64_t eh_frame_address;
};

bool jit_find_function(struct jit *jit, uint64_t offset, struct jit_function *function);
/* `file` lives as long as `jit`. */
bool jit_find_line(struct jit *jit, uint64_t offset, struct span *file, uint32_t *line);

/* While a recording is streamed, the runtime is still writing its perf map. This looks there again, for an
 * offset without a function. */
const char *jit_find_late_name(struct jit *jit, uint64_t offset, uint64_t *start);

/* For a chain that begins in a function whose code is not known, and that came without registers. */
void jit_warn_of_chains(const struct jit *jit);

/* The recorded path of a jitdump that the process mapped, and that was sought in vain; or null. */
const char *jit_missing_dump(const struct jit *jit);

/* `name` is the relative path at which a copy of the file would be found. */
typedef void used_file_visitor(void *context, const char *host_path, const char *name);

/* The files that were read so far. Their names are relative to the JIT folder of the options. */
void jit_list_files(struct jit *jit, used_file_visitor *visit, void *context);
