/* Hints that start bringing memory into this processor's cache. They change no result. */
#pragma once

#include "base/span.h"

enum {
    CACHE_LINE_SIZE = 64,
};

static inline void prefetch(struct span bytes)
{
    __asm__ volatile(""); /* gcc drops a call to a function that only prefetches */
    for (size_t offset = 0; offset < bytes.size; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(bytes.data + offset);
    if (bytes.size)
        __builtin_prefetch(bytes.data + bytes.size - 1);
}

/* These two are for an element of an array that is walked in order: the next one's call covers its end. */
static inline void prefetch_element(const void *element, size_t size)
{
    __asm__ volatile("");
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_SIZE)
        __builtin_prefetch((const char *)element + offset);
}

/* It also takes the lines from the processor that read them last, which a write would have to wait for. */
static inline void prefetch_element_to_write(const void *element, size_t size)
{
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_SIZE) {
#ifdef __x86_64__ /* the builtin gives this instruction only with -mprfchw */
        __asm__ volatile("prefetchw (%0)" : : "r"((const char *)element + offset));
#else
        __builtin_prefetch((const char *)element + offset, 1);
#endif
    }
}
