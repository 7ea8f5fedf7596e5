#include "cli/values.h"

#include "base/lines.h"

#include <ctype.h>

#define NANOSECONDS UINT64_C(1000000000)

static bool take_char(const char **text, char wanted)
{
    const bool found = **text == wanted;
    *text += found;
    return found;
}

static bool take_number(const char **text, uint64_t most, uint64_t *value)
{
    struct span digits = {(const uint8_t *)*text, strspn(*text, "0123456789")};
    *text += digits.size;
    return take_decimal(&digits, value) && *value <= most;
}

/* A number with up to nine decimals, in billionths. */
static bool take_billionths(const char **text, uint64_t *billionths)
{
    uint64_t whole = 0;
    const bool starts_with_point = (*text)[0] == '.' && isdigit((unsigned char)(*text)[1]);
    if (!starts_with_point && !take_number(text, UINT64_MAX / NANOSECONDS - 1, &whole))
        return false;
    *billionths = whole * NANOSECONDS;
    if (take_char(text, '.')) {
        for (uint64_t unit = NANOSECONDS / 10; unit && isdigit((unsigned char)**text); unit /= 10)
            *billionths += unit * (uint64_t)(*(*text)++ - '0');
    }
    return true;
}

static bool take_percent(const char **text, double *percent)
{
    uint64_t billionths;
    if (!take_billionths(text, &billionths))
        return false;
    take_char(text, '%');
    *percent = (double)billionths / 1e9;
    return *percent <= 100;
}

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
    return take_number(&text, most, value) && !*text && *value >= least;
}

bool parse_percent(const char *text, double *percent)
{
    return take_percent(&text, percent) && !*text;
}

bool parse_id_range(const char *text, struct id_range *range)
{
    uint64_t first, last;
    if (!take_number(&text, INT32_MAX, &first))
        return false;
    last = first;
    if (take_char(&text, '-') && !take_number(&text, INT32_MAX, &last))
        return false;
    *range = (struct id_range){(int32_t)first, (int32_t)last};
    return !*text && first <= last;
}

static bool take_time(const char **text, uint64_t *nanoseconds, bool *is_relative)
{
    *is_relative = take_char(text, '+');
    return take_billionths(text, nanoseconds);
}

bool parse_time_range(const char *text, struct time_range *range)
{
    *range = (struct time_range){.last = UINT64_MAX};
    if (*text != ',' && !take_time(&text, &range->first, &range->first_is_relative))
        return false;
    if (take_char(&text, ',') && *text && !take_time(&text, &range->last, &range->last_is_relative))
        return false;
    return !*text && (range->first <= range->last || (range->last_is_relative && !range->first_is_relative));
}

bool parse_time_share(const char *text, struct time_share *share)
{
    double first, last;
    if (!take_percent(&text, &first))
        return false;
    if (take_char(&text, '-')) {
        if (!take_percent(&text, &last))
            return false;
    } else {
        uint64_t slice = 1;
        if (take_char(&text, '/') && (!take_number(&text, UINT32_MAX, &slice) || !slice))
            return false;
        last = first * (double)slice;
        first *= (double)(slice - 1);
    }
    *share = (struct time_share){first / 100, MIN(last, 100) / 100};
    return !*text && share->first < share->last;
}

const char *list_take(const char **list, const char *separators, struct arena *strings)
{
    const char *start = *list + strspn(*list, separators);
    const size_t length = strcspn(start, separators);
    *list = start + length;
    return length ? arena_copy(strings, start, length) : NULL;
}

const char *list_take_event(const char **list, struct arena *strings)
{
    const char *start = *list + strspn(*list, ",");
    size_t length = 0;
    for (bool in_terms = false; start[length] && (in_terms || start[length] != ','); length++)
        in_terms ^= start[length] == '/';
    *list = start + length;
    return length ? arena_copy(strings, start, length) : NULL;
}
