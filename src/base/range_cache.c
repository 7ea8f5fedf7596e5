/* Code is cut into blocks, and each block has one slot, for the range that covers most of it. */
#include "base/range_cache.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    BLOCK_SIZE = 256,
    SLOT_COUNT = 1 << 15,
    REACH = 8 * BLOCK_SIZE, /* to either side of an address, so that a huge range displaces few others */
};

struct range_slot {
    const void *answer;
    uint32_t block_key;
    uint8_t first, last; /* within the block */
    uint16_t space;
};

static struct range_slot *slot_of(const struct range_cache *cache, uint32_t space, uint64_t block)
{
    return &cache->slots[(hash_u64(space) + block) % SLOT_COUNT];
}

static bool is_for(const struct range_slot *slot, uint32_t space, uint64_t block)
{
    return slot->answer && slot->space == space && slot->block_key == block / SLOT_COUNT;
}

const void *range_cache_find(const struct range_cache *cache, uint32_t space, uint64_t address)
{
    if (!cache->slots)
        return NULL;
    const struct range_slot *slot = slot_of(cache, space, address / BLOCK_SIZE);
    const uint64_t within = address % BLOCK_SIZE;
    return is_for(slot, space, address / BLOCK_SIZE) && slot->first <= within && within <= slot->last
               ? slot->answer
               : NULL;
}

void range_cache_add(struct range_cache *cache, uint32_t space, uint64_t address, struct range range,
                     const void *answer)
{
    const bool fits_slot = space <= UINT16_MAX && address / BLOCK_SIZE / SLOT_COUNT < UINT32_MAX;
    if (!fits_slot || !range_holds(range, address))
        return;
    if (!cache->slots)
        cache->slots = allocate(SLOT_COUNT, sizeof *cache->slots);
    const uint64_t middle = address - address % BLOCK_SIZE;
    range = range_overlap(range, (struct range){middle - MIN(middle, REACH), middle + BLOCK_SIZE + REACH});
    for (uint64_t block = range.start / BLOCK_SIZE; block * BLOCK_SIZE < range.end; block++) {
        const struct range part =
            range_overlap(range, (struct range){block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE});
        const struct range_slot added = {answer, (uint32_t)(block / SLOT_COUNT),
                                         (uint8_t)(part.start % BLOCK_SIZE),
                                         (uint8_t)((part.end - 1) % BLOCK_SIZE), (uint16_t)space};
        struct range_slot *slot = slot_of(cache, space, block);
        if (!is_for(slot, space, block) || added.last - added.first > slot->last - slot->first)
            *slot = added;
    }
}

void range_cache_deinit(struct range_cache *cache)
{
    free(cache->slots);
    cache->slots = NULL;
}
