/* Borrowed bytes. A zeroed span is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const uint8_t *data;
    size_t size;
};

static inline struct span span_of_string(const char *string)
{
    return (struct span){(const uint8_t *)string, strlen(string)};
}

/* Empty unless the whole range lies within `span`. */
static inline struct span span_slice(struct span span, uint64_t offset, uint64_t size)
{
    if (!size || offset > span.size || size > span.size - offset)
        return (struct span){0};
    return (struct span){span.data + offset, (size_t)size};
}

/* From `offset` to the end; empty if that is past it. */
static inline struct span span_from(struct span span, uint64_t offset)
{
    return span_slice(span, offset, span.size - offset);
}

static inline bool span_equals(struct span a, struct span b)
{
    return a.size == b.size && (!a.data || !b.data || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_starts_with(struct span span, struct span prefix)
{
    return span_equals(span_slice(span, 0, prefix.size), prefix);
}
