/* Numbers and lists of them, as the command line, /proc and /sys write them. */
#pragma once

#include "base/array.h"
#include "base/lines.h"

/* Processors, processes or threads. */
typedef ARRAY(int) id_list;

/* The whole text, in decimal or after "0x" in hexadecimal. */
bool parse_integer(struct span text, uint64_t *value);
/* Takes off what precedes the first of `separators`, or all. The separator stays. */
struct span take_until(struct span *text, const char *separators);
/* Takes `prefix` off the front of `text`, if it is there. */
bool take_prefix(struct span *text, const char *prefix);

/* The arguments for "%.*s". */
#define SPAN_TEXT(span) (int)(span).size, (span).data ? (const char *)(span).data : ""

static inline bool span_is(struct span text, const char *word)
{
    return span_equals(text, span_of_string(word));
}

/* Appends the ids of "1,5" or, with `allows_ranges`, of "0,2-3". Repeats are dropped. */
bool id_list_parse(struct span text, bool allows_ranges, id_list *ids);
bool id_list_has(const id_list *ids, int id);

/* Bytes, or a number with B, K, M or G. Not zero. */
bool parse_size(struct span text, uint64_t most, uint64_t *size);
