/* Addresses or offsets from `start` up to, but not including, `end`. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, end; /* it is empty unless `start` is the lower */
};

static inline bool range_holds(struct range range, uint64_t point)
{
    return range.start <= point && point < range.end;
}

static inline struct range range_overlap(struct range a, struct range b)
{
    return (struct range){MAX(a.start, b.start), MIN(a.end, b.end)};
}

/* The same range, numbered so that its point `from` is `to`. Empty unless it holds that point. */
static inline struct range range_moved(struct range range, uint64_t from, uint64_t to)
{
    if (!range_holds(range, from))
        return (struct range){0};
    return (struct range){to - MIN(from - range.start, to), to + MIN(range.end - from, UINT64_MAX - to)};
}
