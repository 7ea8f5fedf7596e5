#include "base/table.h"

#include "base/memory.h"

static size_t find_slot(const struct table *table, uint64_t key)
{
    const size_t mask = table->capacity - 1;
    size_t index = (size_t)hash_u64(key) & mask;
    while (table->slots[index].value && table->slots[index].key != key)
        index = (index + 1) & mask;
    return index;
}

static void grow(struct table *table)
{
    const struct table old = *table;
    const size_t capacity = MAX(old.capacity * 2, 16);
    table->slots = allocate_resident(capacity, sizeof *table->slots);
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            table->slots[find_slot(table, old.slots[i].key)] = old.slots[i];
    free(old.slots);
}

void table_put(struct table *table, uint64_t key, uint64_t value)
{
    if (table->count >= table->capacity / 8 * 5)
        grow(table);
    struct table_slot *slot = &table->slots[find_slot(table, key)];
    table->count += !slot->value;
    *slot = (struct table_slot){key, value};
}

void table_remove(struct table *table, uint64_t key)
{
    if (!table_get(table, key))
        return;
    const size_t mask = table->capacity - 1;
    size_t hole = find_slot(table, key);
    /* Pull back every later entry of the run whose probe passes through the hole. */
    for (size_t next = (hole + 1) & mask; table->slots[next].value; next = (next + 1) & mask) {
        const size_t home = (size_t)hash_u64(table->slots[next].key) & mask;
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            table->slots[hole] = table->slots[next];
            hole = next;
        }
    }
    table->slots[hole].value = 0;
    table->count--;
}

void table_clear(struct table *table)
{
    if (table->count)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
}

void table_deinit(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
