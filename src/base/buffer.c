#include "base/buffer.h"

#include "base/array.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_grow(struct buffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX - buffer->size)
        out_of_memory();
    buffer->data = array_grow(buffer->data, &buffer->capacity, MAX(buffer->size + extra, 64), 1);
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

const char *buffer_string(struct buffer *buffer)
{
    buffer_append_char(buffer, 0);
    buffer->size--;
    return (const char *)buffer->data;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 128;;) {
        char *at = (char *)buffer_extend(buffer, room);
        buffer->size -= room;
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(at, room, format, arguments);
        va_end(arguments);
        if (length < 0)
            out_of_memory();
        if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void buffer_append_number(struct buffer *buffer, uint64_t value, unsigned base, size_t width, char pad)
{
    char digits[20];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = "0123456789abcdef"[base == 16 ? value % 16 : value % 10];
        value = base == 16 ? value / 16 : value / 10;
    } while (value);
    if (width > count)
        buffer_fill(buffer, pad, width - count);
    buffer_append(buffer, digits + sizeof digits - count, count);
}

/* The length of the printable character at `text`, or zero. */
static size_t printable_length(const uint8_t *text)
{
    if (text[0] < 0x80)
        return text[0] >= 0x20 && text[0] != 0x7f;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;
    const size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000}; /* 0x80-0x9f are controls */
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    const bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    const bool is_noncharacter = code == 0xfffe || code == 0xffff; /* XML refuses them */
    return code < least[length] || code > 0x10ffff || is_surrogate || breaks_or_reorders || is_noncharacter
               ? 0
               : length;
}

void buffer_append_printable(struct buffer *buffer, const char *text)
{
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        size_t run = 0;
        for (size_t length; (length = printable_length(at + run));)
            run += length;
        buffer_append(buffer, at, run);
        at += run;
        if (*at) {
            buffer_append_string(buffer, "\\x");
            buffer_append_number(buffer, *at++, 16, 2, '0');
        }
    }
}
