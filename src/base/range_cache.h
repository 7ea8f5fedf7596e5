/* Remembers answers that hold for a range of code, such as a function, and finds them by any address in it.
 * It has a fixed size, and forgets. A zeroed cache is empty. */
#pragma once

#include "base/range.h"

struct range_cache {
    struct range_slot *slots;
};

/* `space` tells one binary's addresses from another's. Null if no answer is known. */
const void *range_cache_find(const struct range_cache *cache, uint32_t space, uint64_t address);
/* `answer` was worked out for `address`, and holds throughout `range`. */
void range_cache_add(struct range_cache *cache, uint32_t space, uint64_t address, struct range range,
                     const void *answer);
void range_cache_deinit(struct range_cache *cache);
