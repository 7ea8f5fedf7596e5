/* A small JSON writer. It places the commas; the caller balances the brackets.
 *
 * Every value takes a `key`: its name inside an object, and null in an array or at the top. */
#pragma once

#include "base/buffer.h"

struct json {
    struct buffer *out;
    bool is_indented; /* one value to a line, for people to read */
    unsigned depth;
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* `text` is untrusted, and goes through buffer_append_printable(); a null one gives null. "<" is escaped, so
 * the result can stand inside an HTML script element. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, uint64_t value);
/* With four decimals. `value` must be finite. */
void json_fraction(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
/* Exactly, as for nanoseconds in milliseconds. */
void json_millionths(struct json *json, const char *key, uint64_t millionths);
/* `text` is JSON already. */
void json_literal(struct json *json, const char *key, const char *text);
