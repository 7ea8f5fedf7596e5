/* Places before an address that look like the start of a function with a frame, nearest first. */
#pragma once

#include "base/array.h"
#include "unwind/analysis/code.h"

struct start_finder {
    const struct code *code;
    struct position at; /* everything from here on has been searched */
    uint64_t limit;
    ARRAY(uint64_t) found; /* and not yet handed out; the nearest is last */
    bool may_be_in_prologue;
};

void start_finder_init(struct start_finder *finder, const struct code *code, struct position before,
                       bool may_be_in_prologue);
void start_finder_deinit(struct start_finder *finder);
bool start_finder_next(struct start_finder *finder, uint64_t *start);
