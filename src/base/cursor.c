#include "base/cursor.h"

enum {
    LEB128_MAX_BITS = 16 * 7, /* assemblers may pad, but not without end */
};

static uint64_t read_leb128(struct cursor *cursor, unsigned *bits)
{
    uint64_t value = 0;
    for (*bits = 0; *bits < LEB128_MAX_BITS;) {
        const uint8_t byte = cursor_u8(cursor);
        if (*bits < 64)
            value |= (uint64_t)(byte & 0x7f) << *bits;
        *bits += 7;
        if (!(byte & 0x80))
            return cursor->failed ? 0 : value;
    }
    cursor_fail(cursor);
    return 0;
}

uint64_t cursor_long_uleb128(struct cursor *cursor)
{
    unsigned bits;
    return read_leb128(cursor, &bits);
}

int64_t cursor_sleb128(struct cursor *cursor)
{
    unsigned bits;
    const uint64_t value = read_leb128(cursor, &bits);
    return sign_extend(value, MIN(bits, 64));
}

const char *cursor_string(struct cursor *cursor)
{
    const struct span rest = span_from(cursor->bytes, cursor->position);
    const uint8_t *end = rest.size ? memchr(rest.data, 0, rest.size) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    cursor->position += (size_t)(end - rest.data) + 1;
    return (const char *)rest.data;
}
