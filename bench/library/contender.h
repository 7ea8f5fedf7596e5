/* An unwinding library, set up for one x86-64 process and kept from sample to sample. */
#pragma once

#include "base/array.h"
#include "elf/image.h"

enum {
    REGISTER_MASK = 0xff0fff, /* what perf samples */
    REGISTER_COUNT = 20,
    SP_SLOT = 7,
    DWARF_REGISTER_COUNT = 17,
    MAX_FRAMES = 512,
};

struct code {
    const char *recorded_path, *path; /* they differ for the vDSO */
    uint64_t start, end, offset;
    const struct elf_image *image;
    uint64_t bias; /* an address in the process, less the same in the file */
};

struct process {
    ARRAY(struct code) code;
};

struct snapshot {
    uint64_t registers[REGISTER_COUNT];
    struct span stack;
    bool is_full;
};

struct trace {
    size_t count;
    uint64_t addresses[MAX_FRAMES];
    bool is_calling[MAX_FRAMES];
};

struct contender {
    const char *name;
    void (*set_up)(const struct process *process);
    void (*unwind)(const struct snapshot *snapshot, struct trace *trace);
};

extern const struct contender with_unspool, with_libdw, with_libunwind;

/* For the judge: the function at an address by libunspool, or else its file in brackets. */
void print_name(uint64_t address, bool is_calling);

static inline bool trace_add(struct trace *trace, uint64_t address, bool is_calling)
{
    trace->addresses[trace->count] = address;
    trace->is_calling[trace->count] = is_calling;
    return ++trace->count < MAX_FRAMES;
}

static inline uint64_t dwarf_register(const struct snapshot *snapshot, size_t number)
{
    static const uint8_t slots[DWARF_REGISTER_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 12,
                                                        13, 14, 15, 16, 17, 18, 19, 8};
    return snapshot->registers[slots[number]];
}

static inline bool read_word(struct span bytes, uint64_t offset, uint64_t *word)
{
    if (bytes.size < sizeof *word || offset > bytes.size - sizeof *word)
        return false;
    memcpy(word, bytes.data + offset, sizeof *word);
    return true;
}
