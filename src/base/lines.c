#include "base/lines.h"

#include "base/cursor.h"

static void append_utf8(struct buffer *text, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned trailing = (unsigned)((code >= 0x80) + (code >= 0x800) + (code >= 0x10000));
    buffer_append_char(text, (char)(leads[trailing] | code >> 6 * trailing));
    while (trailing--)
        buffer_append_char(text, (char)(0x80 | (code >> 6 * trailing & 0x3f)));
}

static void convert_utf16(struct buffer *text, bool big_endian)
{
    struct buffer converted = {0};
    struct cursor cursor = cursor_over(buffer_span(text), big_endian != HOST_IS_BIG_ENDIAN);
    while (cursor_left(&cursor) >= 2) {
        uint32_t code = cursor_u16(&cursor);
        if ((code & 0xfc00) == 0xd800)
            code = 0x10000 + ((code & 0x3ff) << 10 | (cursor_u16(&cursor) & 0x3ffU));
        append_utf8(&converted, code);
    }
    buffer_deinit(text);
    *text = converted;
}

void lines_normalize(struct buffer *text)
{
    if (span_starts_with(buffer_span(text), span_of_string("\xff\xfe")))
        convert_utf16(text, false);
    else if (span_starts_with(buffer_span(text), span_of_string("\xfe\xff")))
        convert_utf16(text, true);
    if (text->data && span_starts_with(buffer_span(text), span_of_string("\xef\xbb\xbf")))
        buffer_drop_front(text, 3);
}

static bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

/* Also the padding that serial transfers leave at a file's end. */
static bool is_blank(uint8_t byte)
{
    return byte <= ' ' && (byte == ' ' || byte == '\t' || byte == 0 || byte == 0x1a || is_line_end(byte));
}

static struct span skip_blanks(struct span text)
{
    size_t count = 0;
    while (count < text.size && is_blank(text.data[count]))
        count++;
    return span_from(text, count);
}

bool lines_next(struct span *text, struct span *line)
{
    *line = *text = skip_blanks(*text);
    size_t size = 0;
    while (size < text->size && !is_line_end(text->data[size]))
        size++;
    *text = span_from(*text, size);
    while (size && is_blank(line->data[size - 1]))
        size--;
    line->size = size;
    return size > 0;
}

struct span line_take_word(struct span *line)
{
    size_t size = 0;
    while (size < line->size && !is_blank(line->data[size]))
        size++;
    const struct span word = span_slice(*line, 0, size);
    *line = skip_blanks(span_from(*line, size));
    return word;
}

bool word_to_hex(struct span word, uint64_t *value)
{
    if (word.size > 2 && word.data[0] == '0' && (word.data[1] | 0x20) == 'x')
        word = span_from(word, 2);
    uint64_t number = 0;
    for (size_t i = 0; i < word.size; i++) {
        const unsigned digit = word.data[i] - (unsigned)'0', letter = (word.data[i] | 0x20U) - 'a';
        if ((digit > 9 && letter > 5) || number >> 60)
            return false;
        number = number << 4 | (digit <= 9 ? digit : letter + 10);
    }
    *value = number;
    return word.size > 0;
}

bool take_decimal(struct span *text, uint64_t *value)
{
    size_t size = 0;
    for (*value = 0; size < text->size && text->data[size] >= '0' && text->data[size] <= '9'; size++) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, text->data[size] - '0', value))
            return false;
    }
    *text = span_from(*text, size);
    return size > 0;
}
