#include "base/sorted.h"

#include "base/memory.h"

static void sort_by_byte(const char *from, char *to, size_t count, size_t item_size, unsigned shift)
{
    size_t next[257] = {0};
    for (size_t i = 0; i < count; i++)
        next[(key_at(from, i, item_size) >> shift & 0xff) + 1]++;
    for (size_t byte = 1; byte < 256; byte++)
        next[byte] += next[byte - 1];
    for (size_t i = 0; i < count; i++)
        memcpy(to + next[key_at(from, i, item_size) >> shift & 0xff]++ * item_size, from + i * item_size,
               item_size);
}

void sort_by_key(void *items, size_t count, size_t item_size)
{
    uint64_t varying = 0;
    size_t descents = 0;
    for (size_t i = 1; i < count; i++) {
        const uint64_t before = key_at(items, i - 1, item_size), key = key_at(items, i, item_size);
        varying |= before ^ key;
        descents += key < before;
    }
    if (!descents)
        return;

    char *const scratch = reallocate(NULL, count, item_size);
    char *from = items, *to = scratch;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(varying >> shift & 0xff))
            continue;
        sort_by_byte(from, to, count, item_size, shift);
        char *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from == scratch)
        memcpy(items, scratch, count * item_size);
    free(scratch);
}
