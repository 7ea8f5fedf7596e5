/* Sorting and searching of arrays whose items begin with a uint64_t key, such as an address. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Stable, and linear in `count`. */
void sort_by_key(void *items, size_t count, size_t item_size);

static inline uint64_t key_at(const void *items, size_t index, size_t item_size)
{
    uint64_t key;
    memcpy(&key, (const char *)items + index * item_size, sizeof key);
    return key;
}

/* How many items have a key of at most `key`: the one before that index is the last that can cover it. It
 * has no branch to mispredict, and asks for both items that it may need next. */
static inline size_t count_up_to_key(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    for (size_t half; (half = count / 2); count -= half) {
        __builtin_prefetch((const char *)items + (low + half / 2) * item_size);
        __builtin_prefetch((const char *)items + (low + half + half / 2) * item_size);
        low += key_at(items, low + half, item_size) <= key ? half : 0;
    }
    return low + (count && key_at(items, low, item_size) <= key);
}
