/* Many small allocations that are freed together. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* The copy is followed by a zero byte. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size) __attribute__((returns_nonnull));
void arena_deinit(struct arena *arena);
