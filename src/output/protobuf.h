/* Writes the fields of protocol buffers. */
#pragma once

#include "base/buffer.h"

static inline void protobuf_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *buffer_extend(out, 1) = (uint8_t)(value | 0x80);
    *buffer_extend(out, 1) = (uint8_t)value;
}

/* Zero is the default, and is left out. */
static inline void protobuf_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_varint(out, field << 3);
    protobuf_varint(out, value);
}

static inline void protobuf_bytes(struct buffer *out, unsigned field, struct span bytes)
{
    protobuf_varint(out, field << 3 | 2);
    protobuf_varint(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

/* Moves a message or packed numbers from `inner`, which is then empty. */
static inline void protobuf_nest(struct buffer *out, unsigned field, struct buffer *inner)
{
    protobuf_bytes(out, field, buffer_span(inner));
    inner->size = 0;
}
