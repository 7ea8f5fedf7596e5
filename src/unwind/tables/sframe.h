/* SFrame, versions 1 to 3, for x86-64 and arm64. It tells where the CFA, return address and frame pointer
 * are. */
#pragma once

#include "unwind/rule.h"

struct sframe_table {
    const struct architecture *architecture;
    uint64_t address;
    uint8_t version, flags;
    int8_t fixed_fp, fixed_return_address; /* from the CFA; zero where rows give them */
    uint32_t function_count;
    uint64_t functions_offset;
    struct span functions, rows;
};

struct sframe_function {
    uint64_t start, end;
    struct span rows;
    uint32_t row_count;
    uint8_t info, more_info, repeat_size;
};

/* On failure the table is empty. */
bool sframe_table_init(struct sframe_table *table, const struct architecture *architecture, struct span bytes,
                       uint64_t address);

bool sframe_find(const struct sframe_table *table, uint64_t address, struct sframe_function *function);
bool sframe_find_rule(const struct sframe_table *table, const struct sframe_function *function,
                      uint64_t address, struct rule *rule);
