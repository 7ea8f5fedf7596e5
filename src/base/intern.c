#include "base/intern.h"

#include "base/hash.h"

struct interner_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* zero in a free slot */
};

static struct interner_slot *find_slot(const struct interner *interner, struct span key, uint32_t hash)
{
    const size_t mask = interner->capacity - 1;
    for (size_t index = hash & mask;; index = (index + 1) & mask) {
        struct interner_slot *slot = &interner->slots[index];
        if (!slot->id_plus_one ||
            (slot->hash == hash && span_equals(interner->keys.items[slot->id_plus_one - 1], key)))
            return slot;
    }
}

static void grow(struct interner *interner)
{
    const size_t capacity = MAX(interner->capacity * 2, 16);
    struct interner_slot *slots = allocate(capacity, sizeof *slots);
    for (size_t i = 0; i < interner->capacity; i++) {
        if (!interner->slots[i].id_plus_one)
            continue;
        size_t index = interner->slots[i].hash & (capacity - 1);
        while (slots[index].id_plus_one)
            index = (index + 1) & (capacity - 1);
        slots[index] = interner->slots[i];
    }
    free(interner->slots);
    interner->slots = slots;
    interner->capacity = capacity;
}

uint32_t intern(struct interner *interner, const void *key, size_t size)
{
    if (interner->keys.count >= interner->capacity / 8 * 5)
        grow(interner);
    const uint32_t hash = (uint32_t)hash_bytes(key, size);
    struct interner_slot *slot = find_slot(interner, (struct span){key, size}, hash);
    if (!slot->id_plus_one) {
        if (interner->keys.count == UINT32_MAX)
            out_of_memory();
        array_push(&interner->keys, (struct span){arena_copy(&interner->arena, key, size), size});
        *slot = (struct interner_slot){hash, (uint32_t)interner->keys.count};
    }
    return slot->id_plus_one - 1;
}

bool interner_find(const struct interner *interner, const void *key, size_t size, uint32_t *id)
{
    if (!interner->capacity)
        return false;
    const struct interner_slot *slot =
        find_slot(interner, (struct span){key, size}, (uint32_t)hash_bytes(key, size));
    *id = slot->id_plus_one - 1;
    return slot->id_plus_one != 0;
}

void interner_deinit(struct interner *interner)
{
    array_deinit(&interner->keys);
    free(interner->slots);
    arena_deinit(&interner->arena);
    *interner = (struct interner){0};
}
