#include "base/array.h"

#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = MAX(MAX(wanted, 8), *capacity * 2);
    return reallocate(items, *capacity, item_size);
}

void array_zero_tail(void *items, size_t *count, size_t wanted, size_t item_size)
{
    memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
}
