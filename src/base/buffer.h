/* Growable bytes, for text and for binary formats. A zeroed buffer is empty. */
#pragma once

#include "base/compiler.h"
#include "base/span.h"

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_deinit(struct buffer *buffer);

/* Adds `size` bytes for the caller to fill. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    if (UNLIKELY(!buffer->data || size > buffer->capacity - buffer->size))
        buffer_grow(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (bytes && size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_append_char(struct buffer *buffer, char character)
{
    *buffer_extend(buffer, 1) = (uint8_t)character;
}

static inline void buffer_append_string(struct buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

static inline void buffer_fill(struct buffer *buffer, char byte, size_t count)
{
    memset(buffer_extend(buffer, count), byte, count);
}

static inline void buffer_drop_front(struct buffer *buffer, size_t count)
{
    buffer->size -= count;
    if (count)
        memmove(buffer->data, buffer->data + count, buffer->size);
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

/* The contents with a terminator after them. Valid until the buffer changes. */
const char *buffer_string(struct buffer *buffer);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* `value` in base 10 or 16, filled on the left with `pad` to `width`. Far faster than printf. */
void buffer_append_number(struct buffer *buffer, uint64_t value, unsigned base, size_t width, char pad);
/* Untrusted text, safe for a terminal and as one line of valid UTF-8: control characters and bytes that are
 * not UTF-8 become \xNN. */
void buffer_append_printable(struct buffer *buffer, const char *text);
