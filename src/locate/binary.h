/* Something that the recording saw mapped. One object serves every process that mapped the same file.
 * Its files are sought when first asked for, by whichever thread asks. */
#pragma once

#include "locate/elf_file.h"
#include "unwind/module.h"

/* An `offset` within a binary is a file offset, except as noted here. */
enum binary_kind {
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_SIGPAGE,   /* 32-bit ARM's signal trampolines; it has no file */
    BINARY_ANONYMOUS, /* all of one process's memory without a file. Offsets come from jit_locate(). */
    BINARY_KERNEL,    /* offsets are run-time addresses; also for kernel code in no module */
    BINARY_MODULE,    /* offsets count from `load_address` */
    BINARY_KSYMBOL, /* one function that the kernel generated, such as a BPF program; the path is its name */
    BINARY_SPECIAL, /* [vectors], [vsyscall], [uprobes] and the like */
};

enum binary_state {
    BINARY_VERIFIED,   /* its build-id is the recorded one */
    BINARY_UNVERIFIED, /* the recording has no build-id, and nothing else in it speaks against the file */
    BINARY_MISSING,
    BINARY_MISMATCH, /* only another build was found; it is never used */
};

/* What the recording knows. Zero where it does not. */
struct binary_identity {
    enum binary_kind kind;
    const char *path;
    struct build_id build_id;
    uint32_t device_major, device_minor;
    uint64_t inode, inode_generation;
    bool is_32_bit;        /* BINARY_VDSO: mapped below 4 GB */
    int32_t pid;           /* the first process to map it; tells binaries apart only if anonymous */
    uint64_t generation;   /* anonymous: a new value after exec or pid reuse gives a new binary */
    struct binary *parent; /* anonymous: that of the process whose memory this one began with, or null */
    uint64_t forked_at;
    uint64_t mapped_offset, mapped_size; /* of an executable mapping of it */
    /* The same file, where that was first mapped from another offset. Only then does the offset tell binaries
     * apart: it may be another member of a container. See binary_holding(). */
    struct binary *first_mapped;
    uint64_t load_address;        /* kernel: of `reference_symbol`. Module: where it was mapped. */
    const char *reference_symbol; /* kernel: such as "_text" */
};

struct binary {
    struct module module; /* its index counts 0, 1, 2... in order of first mapping */
    struct binary_identity recorded;
    struct jit *jit; /* for BINARY_ANONYMOUS */
};

/* The binary that a frame's module is part of; null for null. */
static inline struct binary *binary_of(struct module *module)
{
    return (struct binary *)module;
}

static inline struct module *module_of(struct binary *binary)
{
    return (struct module *)binary;
}

/* That of a virtual machine, sampled from outside: none of the recorded kernel's files apply to it. */
static inline bool binary_is_guest_kernel(const struct binary *binary)
{
    return binary->recorded.kind == BINARY_KERNEL && strncmp(binary->recorded.path, "[guest", 6) == 0;
}

/* Of the recorded path, less the mark that the kernel adds for a file that has been removed. */
size_t binary_path_length(const struct binary *binary);

static inline struct binary *binary_first_mapped(struct binary *binary)
{
    return binary->recorded.first_mapped ? binary->recorded.first_mapped : binary;
}

/* For a binary with `first_mapped`: that one, unless the code at `offset` is not part of it. */
struct binary *binary_holding(struct binary *binary, uint64_t offset);

enum binary_state binary_state(struct binary *binary);

/* The file with the instructions and loaded tables, or null. Asking for it reads no symbol table. */
const struct elf_image *binary_code(struct binary *binary);
/* A separate debug file of the same build, or null. There may be one without the code. */
const struct elf_image *binary_debug_file(struct binary *binary);

/* Returns whether `image` is the file that is sought. */
typedef bool companion_test(const struct elf_image *image, const void *context);

/* A file that the binary's debug information names by `path`: a dwz file, which has an `id`, or split DWARF,
 * which has none and must pass `test`. Either may be null. A relative path starts at the debug information's
 * own folder. The result lasts as long as the binary, and goes into archives. */
const struct elf_image *binary_find_companion(struct binary *binary, const char *path,
                                              const struct build_id *id, companion_test *test,
                                              const void *context);

/* The path of a copy of the binary's source file from the servers in DEBUGINFOD_URLS, or null. Free it.
 * `path` must hold no "..", which would name something else on a server. */
char *binary_fetch_source(struct binary *binary, const char *path);

/* From an offset to the address that the binary's tables and symbols use. */
bool binary_offset_to_address(struct binary *binary, uint64_t offset, uint64_t *address);
/* And back. Both also work with a debug file alone, and for the kernel's vmlinux. */
bool binary_address_to_offset(struct binary *binary, uint64_t address, uint64_t *offset);
