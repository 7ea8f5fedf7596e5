/* Evaluates the DWARF expressions of call frame information. */
#pragma once

#include "base/span.h"

struct expression_context {
    uint8_t word_size;
    void *frame;
    bool (*read_register)(void *frame, unsigned number, uint64_t *value);
    bool (*read_memory)(void *frame, uint64_t address, size_t size, uint64_t *value);
    uint32_t *steps_left; /* shared by all expressions of one walk, as they can depend on each other */
};

/* `bytes` begins with the expression's length. `initial`, if not null, is pushed first. */
bool expression_evaluate(const struct expression_context *context, struct span bytes, const uint64_t *initial,
                         uint64_t *result);
