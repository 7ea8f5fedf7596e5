#include "record/system/numbers.h"

#include "base/lines.h"

#include <limits.h>

enum {
    MAX_RANGE_END = 8191, /* no kernel has more processors */
};

bool parse_integer(struct span text, uint64_t *value)
{
    if (span_starts_with(text, span_of_string("0x")))
        return word_to_hex(text, value);
    return take_decimal(&text, value) && !text.size;
}

struct span take_until(struct span *text, const char *separators)
{
    size_t size = 0;
    while (size < text->size && !strchr(separators, text->data[size]))
        size++;
    const struct span taken = span_slice(*text, 0, size);
    *text = span_from(*text, size);
    return taken;
}

bool take_prefix(struct span *text, const char *prefix)
{
    if (!span_starts_with(*text, span_of_string(prefix)))
        return false;
    *text = span_from(*text, strlen(prefix));
    return true;
}

bool id_list_parse(struct span text, bool allows_ranges, id_list *ids)
{
    do {
        uint64_t first;
        if (!take_decimal(&text, &first) || first > INT_MAX)
            return false;
        uint64_t last = first;
        if (allows_ranges && take_prefix(&text, "-") &&
            (!take_decimal(&text, &last) || last < first || last > MAX_RANGE_END))
            return false;
        for (uint64_t id = first; id <= last; id++)
            if (!id_list_has(ids, (int)id))
                array_push(ids, (int)id);
    } while (take_prefix(&text, ","));
    return !text.size;
}

bool id_list_has(const id_list *ids, int id)
{
    array_for_each (each, ids)
        if (*each == id)
            return true;
    return false;
}

bool parse_size(struct span text, uint64_t most, uint64_t *size)
{
    if (!take_decimal(&text, size) || text.size > 1)
        return false;
    static const char units[] = "bkmg";
    const char *unit = text.size ? strchr(units, text.data[0] | 0x20) : units;
    const unsigned shift = unit ? 10 * (unsigned)(unit - units) : 0;
    if (!unit || !*size || *size > most >> shift)
        return false;
    *size <<= shift;
    return true;
}
