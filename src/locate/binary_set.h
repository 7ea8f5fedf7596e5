/* All binaries of one recording, and where to look for their files. Only the ordering thread changes it. */
#pragma once

#include "base/warnings.h"
#include "locate/binary.h"

/* A temporary folder, and the tar file by whose name the user knows it. */
struct folder_alias {
    const char *folder, *name;
};

/* Borrowed for the life of the set. Null where not given. */
struct search_options {
    const char *const *sysroots; /* searched in this order */
    size_t sysroot_count;
    const char *const *debug_dirs;
    size_t debug_dir_count;
    const char *buildid_dir;
    const char *kallsyms, *vmlinux;
    const char *jit_dir;
    const char *archive_dir; /* an unpacked archive; with one, no file of the host's own is looked at */
    const struct folder_alias *aliases;
    size_t alias_count;
    bool is_offline; /* DEBUGINFOD_URLS does not count */
    /* Asked to put a file that is nowhere on this host into its build-id cache. */
    void (*fetch)(void *context, const struct binary *binary);
    void *fetch_context;
};

/* The machine that was recorded. Zero where unknown. */
struct target {
    enum arch arch;
    const char *hostname, *kernel_release;
    const char *recording_path; /* null for a stream */
    bool clock_is_monotonic;    /* samples carry CLOCK_MONOTONIC times */
    uint64_t date; /* of its start, in nanoseconds: all files of one recording share it, and no others */
};

/* Whether nothing that is known of the target tells it from this machine. */
bool target_may_be_this_host(const struct target *target);

struct binary_set;

/* Fails if a place that the user named does not exist. */
struct binary_set *binary_set_create(const struct search_options *options, struct warnings *warnings,
                                     struct error *error);

/* The code of a file or of the vDSO, from locate/elf_storage.h and for the set to close; or null. */
typedef struct elf_image *code_supplier(void *context, struct binary *binary);

/* A set that searches nowhere, warns of nothing, and has no debug files, perf maps or jitdumps. */
struct binary_set *binary_set_create_supplied(code_supplier *supplier, void *context);
void binary_set_destroy(struct binary_set *set);

/* Before any binary's files are asked for. Copies its strings. */
void binary_set_describe_target(struct binary_set *set, const struct target *target);

/* An entry of the recording's build-id table: it completes binaries of that path that came without an id. */
void binary_set_note_build_id(struct binary_set *set, const char *path, const struct build_id *id);

enum embedded_file {
    EMBEDDED_VDSO,
    EMBEDDED_KALLSYMS,
};

/* A file that the recorder put into the recording. Copies `bytes`. */
void binary_set_embed(struct binary_set *set, enum embedded_file kind, struct span bytes);
/* Gives a new set the target and the embedded files of an earlier one. */
void binary_set_inherit(struct binary_set *set, const struct binary_set *earlier);
/* The `index`th of that kind; empty past the last. */
struct span binary_set_embedded(struct binary_set *set, enum embedded_file kind, size_t index);

/* The one binary of that identity; made on first sight, with copies of the strings. Touches no file. */
struct binary *binary_set_intern(struct binary_set *set, const struct binary_identity *identity);

/* For a pass through the recording before any file is sought: each sample's place, and then that the pass is
 * over. */
void binary_note_sample(struct binary *binary, uint64_t offset);
void binary_set_note_all_mapped(struct binary_set *set);

/* For a recording that never ends, while no other thread uses the set. It destroys every binary but those
 * that were wanted since the last sweep and what they depend on, and gives the rest new indexes. */
void binary_want(struct binary *binary);
void binary_set_sweep(struct binary_set *set);

size_t binary_set_count(const struct binary_set *set);
struct binary *binary_set_at(const struct binary_set *set, size_t index);
/* The kernel that was recorded, or null. */
struct binary *binary_set_kernel(const struct binary_set *set);
const struct target *binary_set_target(const struct binary_set *set);
