/* The bounds-checked reader for all untrusted bytes.
 *
 * A read past the end yields zero and sets `failed`, and so does every later read. A decoder can therefore
 * read straight through a structure and look at `failed` once. */
#pragma once

#include "base/compiler.h"
#include "base/span.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct cursor {
    struct span bytes;
    size_t position;
    bool swap; /* the data's byte order is not the host's */
    bool failed;
};

static inline struct cursor cursor_over(struct span bytes, bool swap)
{
    return (struct cursor){.bytes = bytes, .swap = swap};
}

static inline struct cursor cursor_little_endian(struct span bytes)
{
    return cursor_over(bytes, HOST_IS_BIG_ENDIAN);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->bytes.size - cursor->position;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->position = cursor->bytes.size;
}

static ALWAYS_INLINE bool cursor_skip(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return false;
    }
    cursor->position += (size_t)size;
    return true;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t position)
{
    if (cursor->failed || position > cursor->bytes.size)
        cursor_fail(cursor);
    else
        cursor->position = (size_t)position;
}

static inline struct span cursor_take(struct cursor *cursor, uint64_t size)
{
    const size_t start = cursor->position;
    return cursor_skip(cursor, size) ? span_slice(cursor->bytes, start, size) : (struct span){0};
}

/* `count` items, where the count is untrusted too. */
static inline struct span cursor_take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size;
    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static ALWAYS_INLINE void cursor_copy(struct cursor *cursor, void *destination, size_t size)
{
    if (LIKELY(cursor_skip(cursor, size) && cursor->bytes.data))
        memcpy(destination, cursor->bytes.data + cursor->position - size, size);
    else
        memset(destination, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    uint8_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    uint16_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swap ? __builtin_bswap16(value) : value;
}

static ALWAYS_INLINE uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swap ? __builtin_bswap32(value) : value;
}

static ALWAYS_INLINE uint64_t cursor_u64(struct cursor *cursor)
{
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swap ? __builtin_bswap64(value) : value;
}

/* `size` is 1, 2, 4 or 8; any other fails. */
static ALWAYS_INLINE uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    switch (size) {
    case 8:
        return cursor_u64(cursor);
    case 4:
        return cursor_u32(cursor);
    case 2:
        return cursor_u16(cursor);
    case 1:
        return cursor_u8(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

/* What cursor_unsigned() reads. */
static ALWAYS_INLINE void store_unsigned(uint8_t *field, uint64_t value, size_t size, bool swap)
{
    const bool big_endian = HOST_IS_BIG_ENDIAN != swap;
    for (size_t i = 0; i < size; i++)
        field[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

/* The low `bits` (1 to 64) of `value`, as two's complement. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << ((bits - 1) & 63);
    return (int64_t)(((value & (sign * 2 - 1)) ^ sign) - sign);
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
    return sign_extend(cursor_unsigned(cursor, size), (unsigned)size * 8);
}

uint64_t cursor_long_uleb128(struct cursor *cursor);

static ALWAYS_INLINE uint64_t cursor_uleb128(struct cursor *cursor)
{
    if (LIKELY(cursor_left(cursor) && cursor->bytes.data[cursor->position] < 0x80))
        return cursor->bytes.data[cursor->position++];
    return cursor_long_uleb128(cursor);
}

int64_t cursor_sleb128(struct cursor *cursor);
/* A string with its terminator inside the bytes; "" on failure. */
const char *cursor_string(struct cursor *cursor);
