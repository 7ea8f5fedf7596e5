#include "kernel/kallsyms.h"

#include "base/hex_digits.h"
#include "base/lines.h"

/* Faster than lines_next(), which is needed only for a line with blanks around it. */
static struct span take_line(struct span *text)
{
    const uint8_t *end = memchr(text->data, '\n', text->size);
    struct span line = {text->data, end ? (size_t)(end - text->data) : text->size};
    *text = span_from(*text, line.size + 1);
    if (line.size && (line.data[0] <= ' ' || line.data[line.size - 1] <= ' ')) {
        struct span padded = line;
        lines_next(&padded, &line);
    }
    return line;
}

/* Quick for sixteen digits and one space. */
static bool take_address(struct span *line, uint64_t *address)
{
    struct cursor cursor = cursor_little_endian(*line);
    *address = 0;
    const bool has_upper_half = take_8_hex_digits(&cursor, address);
    if (has_upper_half && take_8_hex_digits(&cursor, address) && cursor_u8(&cursor) == ' ' &&
        cursor_u8(&cursor) > ' ') {
        *line = span_from(*line, cursor.position - 1);
        return true;
    }
    return word_to_hex(line_take_word(line), address);
}

bool kallsyms_next(struct span *text, struct kallsyms_line *line)
{
    while (text->size) {
        struct span rest = take_line(text);
        if (!take_address(&rest, &line->address))
            continue;
        const struct span type = line_take_word(&rest);
        if (type.size != 1 || !rest.size)
            continue;
        line->type = (char)type.data[0];
        line->name = rest;
        line->module = (struct span){0};
        if (rest.data[rest.size - 1] == ']') {
            line->name = line_take_word(&rest);
            line->module = span_slice(rest, 1, rest.size - MIN(rest.size, 2));
        }
        return true;
    }
    return false;
}

/* It parses only the lines that hold the name. */
bool kallsyms_find(struct span text, const char *name, uint64_t *address)
{
    struct span rest = text;
    for (const uint8_t *found; rest.size && (found = memmem(rest.data, rest.size, name, strlen(name)));) {
        const uint8_t *before = memrchr(rest.data, '\n', (size_t)(found - rest.data));
        rest = span_from(rest, before ? (size_t)(before - rest.data) + 1 : 0);
        struct kallsyms_line line;
        if (kallsyms_next(&rest, &line) && line.address && !line.module.size &&
            span_equals(line.name, span_of_string(name))) {
            *address = line.address;
            return true;
        }
    }
    return false;
}
