/* Gives each distinct byte string a number: 0, 1, 2... in order of first sight. A zeroed interner is empty.
 * A structure can be a key if its padding is zeroed. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/span.h"

struct interner {
    ARRAY(struct span) keys; /* by number; the copies never move, are 8-byte aligned and end in a zero byte */
    struct interner_slot *slots;
    size_t capacity;
    struct arena arena;
};

uint32_t intern(struct interner *interner, const void *key, size_t size);
bool interner_find(const struct interner *interner, const void *key, size_t size, uint32_t *id);
void interner_deinit(struct interner *interner);

static inline const void *interned(const struct interner *interner, uint32_t id)
{
    return interner->keys.items[id].data;
}

static inline const char *interned_string(const struct interner *interner, uint32_t id)
{
    return interned(interner, id);
}

/* The one lasting copy of `string`: equal strings give equal pointers. */
static inline const char *intern_string(struct interner *interner, const char *string)
{
    return interned(interner, intern(interner, string, strlen(string)));
}
