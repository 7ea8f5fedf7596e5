/* Whether the sides were recorded in turns, so that a drift in the machine's speed touches both alike. */
#pragma once

#include "compare/comparison.h"

struct turns {
    const struct run **runs; /* by machine, and then by time */
    size_t count;            /* 1 for all before and then all after; N for N pairs */
    bool is_paired; /* every two of `runs` are one of each side, and there are enough to gain by that */
};

void turns_init(struct turns *turns, const struct comparison *comparison);
void turns_deinit(struct turns *turns);
