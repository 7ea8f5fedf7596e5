/* The tables of 32-bit ARM's exception handling ABI: .ARM.exidx and .ARM.extab.
 *
 * They describe a function only between its prologue and its epilogue. An entry has no end, and may cover
 * several functions with equal frames, or code that the linker placed after them. */
#pragma once

#include "unwind/rule.h"

enum {
    EXIDX_MAX_OPCODES = 3 + 4 * 255,
};

struct exidx_table {
    struct span index;
    uint64_t address;
    /* The loaded bytes from an address onward, for .ARM.extab. */
    struct span (*bytes_at)(const void *file, uint64_t address);
    const void *file;
};

struct exidx_entry {
    uint64_t start, end; /* `end` is the next entry's start */
    bool can_unwind;
    size_t opcode_count;
    uint8_t opcodes[EXIDX_MAX_OPCODES];
};

bool exidx_find(const struct exidx_table *table, uint64_t address, struct exidx_entry *entry);
bool exidx_find_rule(const struct exidx_entry *entry, const struct architecture *architecture,
                     struct rule *rule);
