/* Sorting and searching of arrays whose items begin with a uint64_t key, such as an address. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Stable, and linear in `count`. */
void sort_by_key(void *items, size_t count, size_t item_size);

/* How many items have a key of at most `key`: the one before that index is the last that can cover it. */
static inline size_t count_up_to_key(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        uint64_t found;
        memcpy(&found, (const char *)items + middle * item_size, sizeof found);
        if (found <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
