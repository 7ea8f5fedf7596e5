/* What the files of this layer share about a binary and its set. No other layer includes this. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "base/once.h"
#include "jit/jit.h"
#include "kernel/layout.h"
#include "locate/binary_set.h"
#include "locate/search/debuginfod.h"
#include "locate/search/loose_files.h"
#include "locate/trail.h"

#include <time.h>

struct binary_files {
    struct binary visible;
    struct binary_set *set;
    /* An earlier binary with a recorded inode, or null: it can show that the recording was made here. */
    struct binary *first_with_inode;
    struct binary_files *next_of_path; /* among those that wait for a build-id */
    struct binary_files *of_same_path; /* the first of those, as far as they were known in time */
    ARRAY(uint64_t) sampled_offsets;   /* a few, and only if some path stands for several files */

    /* Without an id of its own: those that the recording has for its path, as when containers share one. */
    ARRAY(struct build_id) likely_ids;

    struct once code_once, debug_once, slide_once;
    struct trail code, debug, kallsyms;
    enum binary_state state;

    pthread_mutex_t lock; /* for `companions`, `kallsyms` and what belongs to them */
    ARRAY(struct trail *) companions;
    struct interner companion_keys;
    ARRAY(struct buffer) kallsyms_texts;
    size_t kallsyms_places_tried;

    bool is_wanted; /* see binary_set_sweep() */
    bool has_slide;
    uint64_t slide; /* the kernel's run-time addresses less those of its vmlinux */
};

/* The build-ids that the recording has for one path. */
struct path_note {
    ARRAY(struct build_id) ids;
    bool is_in_table; /* which speaks for every mapping of the path, unlike a mapping's own id */
    struct binary_files *waiting;
};

/* How a set comes by its files. A program that never makes a set for a host links none of the search. */
struct finder {
    void (*find_code)(struct binary_files *files);
    /* These may be null. */
    void (*find_debug_file)(struct binary_files *files);
    void (*find_companion)(struct binary_files *files, struct trail *trail, const char *path,
                           const struct build_id *id, companion_test *test, const void *context);
    void (*deinit)(struct binary_set *set);
};

struct binary_set {
    const struct finder *finder;
    code_supplier *supplier; /* of a set that does not search */
    void *supplier_context;

    struct search_options options;
    struct target target;
    struct jit_options jit_options;
    struct warnings *warnings;
    struct timespec recorded_until; /* zero if unknown */
    char *host_cache;               /* perf's build-id cache on this host, or null */

    ARRAY(struct binary_files *) binaries;
    struct interner identities, strings, noted_paths;
    ARRAY(struct path_note) notes;
    struct binary *first_with_inode, *kernel;
    struct buffer key;

    pthread_mutex_t embedded_lock;
    ARRAY(struct buffer) embedded[EMBEDDED_KALLSYMS + 1];

    struct manifest *manifest; /* null without an archive */
    struct loose_files loose;
    struct debuginfod debuginfod;
};

static inline struct binary_files *files_of(const struct binary *binary)
{
    return (struct binary_files *)binary;
}

static inline struct kernel_mapping kernel_mapping_of(const struct binary_files *kernel)
{
    const struct binary_identity *recorded = &kernel->visible.recorded;
    return (struct kernel_mapping){recorded->reference_symbol, recorded->load_address, recorded->mapped_size};
}

void binary_files_destroy(struct binary_files *files);

/* Makes the binary, whose identity is set, a module for the unwinder. */
void binary_init_module(struct binary *binary, uint32_t index);
