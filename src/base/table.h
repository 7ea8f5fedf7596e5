/* A hash map from 64-bit keys to non-zero values or pointers. A zeroed table is empty. */
#pragma once

#include "base/hash.h"

struct table_slot {
    uint64_t key;
    uint64_t value; /* zero in a free slot */
};

struct table {
    struct table_slot *slots; /* `capacity` of them, in no useful order */
    size_t capacity, count;
};

/* Zero if absent. */
static inline uint64_t table_get(const struct table *table, uint64_t key)
{
    if (!table->capacity)
        return 0;
    const size_t mask = table->capacity - 1;
    size_t index = (size_t)hash_u64(key) & mask;
    while (table->slots[index].value && table->slots[index].key != key)
        index = (index + 1) & mask;
    return table->slots[index].value;
}

/* Adds or replaces. `value` must not be zero. */
void table_put(struct table *table, uint64_t key, uint64_t value);
void table_remove(struct table *table, uint64_t key);
/* Empties the table and keeps its memory. */
void table_clear(struct table *table);
void table_deinit(struct table *table);

static inline void *table_get_pointer(const struct table *table, uint64_t key)
{
    return (void *)(uintptr_t)table_get(table, key);
}

static inline void table_put_pointer(struct table *table, uint64_t key, const void *pointer)
{
    table_put(table, key, (uintptr_t)pointer);
}
