/* A seeded generator for property tests: the same numbers on every machine. */
#pragma once

#include "base/hash.h"

static inline uint64_t random_next(uint64_t *state)
{
    return hash_u64(*state += UINT64_C(0x632be59bd9b4e019));
}

static inline size_t random_below(uint64_t *state, size_t limit)
{
    return (size_t)(random_next(state) % limit);
}
