#include "base/arena.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

enum {
    FIRST_BLOCK_SIZE = 1 << 10,
    LARGEST_BLOCK_SIZE = 1 << 18,
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    uint64_t bytes[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        out_of_memory();
    size = (MAX(size, 1) + 7) & ~(size_t)7;
    if (size > arena->left) {
        const size_t usual =
            arena->blocks ? MIN(arena->blocks->size * 2, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
        struct arena_block *block = allocate(1, sizeof *block + MAX(size, usual));
        block->older = arena->blocks;
        block->size = MAX(size, usual);
        *arena = (struct arena){block, (char *)block->bytes, block->size};
    }
    void *result = arena->next;
    arena->next += size;
    arena->left -= size;
    return result;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (struct arena){0};
}
