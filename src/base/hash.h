/* Fast hashes for tables and caches. Their values are never shown, and no format holds one. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static inline uint64_t hash_u64(uint64_t value)
{
    return hash_combine(hash_combine(0, value), 0);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_combine(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return hash_u64(hash ^ word);
}
