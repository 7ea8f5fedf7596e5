#include "output/json.h"

static void break_line(struct json *json)
{
    if (!json->is_indented)
        return;
    buffer_append_char(json->out, '\n');
    buffer_fill(json->out, ' ', json->depth * 2);
}

static void append_quoted(struct buffer *out, const char *text)
{
    struct buffer printable = {0};
    buffer_append_printable(&printable, text);
    buffer_append_char(out, '"');
    for (const char *at = buffer_string(&printable); *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_append_char(out, '\\');
        if (*at == '<')
            buffer_append_string(out, "\\u003c");
        else
            buffer_append_char(out, *at);
    }
    buffer_append_char(out, '"');
    buffer_deinit(&printable);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        buffer_append_char(json->out, ',');
    json->needs_comma = true;
    if (json->depth)
        break_line(json);
    if (key) {
        append_quoted(json->out, key);
        buffer_append_string(json->out, json->is_indented ? ": " : ":");
    }
}

static void begin_container(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    buffer_append_char(json->out, bracket);
    json->depth++;
    json->needs_comma = false;
}

static void end_container(struct json *json, char bracket)
{
    json->depth--;
    if (json->needs_comma)
        break_line(json);
    buffer_append_char(json->out, bracket);
    json->needs_comma = true;
    if (!json->depth)
        buffer_append_char(json->out, '\n');
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        append_quoted(json->out, text);
    else
        buffer_append_string(json->out, "null");
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    buffer_append_number(json->out, value, 10, 0, 0);
}

void json_fraction(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    buffer_printf(json->out, "%.4f", value);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    buffer_append_string(json->out, value ? "true" : "false");
}

void json_millionths(struct json *json, const char *key, uint64_t millionths)
{
    json_unsigned(json, key, millionths / 1000000);
    uint64_t fraction = millionths % 1000000;
    unsigned digits = 6;
    if (!fraction)
        return;
    for (; fraction % 10 == 0; fraction /= 10)
        digits--;
    buffer_append_char(json->out, '.');
    buffer_append_number(json->out, fraction, 10, digits, '0');
}

void json_literal(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    buffer_append_string(json->out, text);
}
