#include "output/firefox/columns.h"

struct field {
    const struct interner *rows;
    size_t offset;
    const char *none;
};

void columns_begin(struct columns *columns, const char *key, size_t length)
{
    json_begin_object(&columns->json, key);
    json_unsigned(&columns->json, "length", length);
    columns->length = length;
}

void columns_write(struct columns *columns, const char *key, cell_writer *write, const void *rows)
{
    json_begin_array(&columns->json, key);
    for (size_t i = 0; i < columns->length && sink_drain(columns->sink); i++)
        write(&columns->json, rows, i);
    json_end_array(&columns->json);
}

static void write_text(struct json *json, const void *text, size_t index)
{
    (void)index;
    json_literal(json, NULL, text);
}

void columns_fill(struct columns *columns, const char *key, const char *text)
{
    columns_write(columns, key, write_text, text);
}

static void write_field(struct json *json, const void *context, size_t index)
{
    const struct field *field = context;
    int32_t value;
    memcpy(&value, field->rows->keys.items[index].data + field->offset, sizeof value);
    if (value < 0)
        json_literal(json, NULL, field->none);
    else
        json_unsigned(json, NULL, (uint64_t)value);
}

void columns_write_field(struct columns *columns, const char *key, const struct interner *rows, size_t offset,
                         const char *none)
{
    columns_write(columns, key, write_field, &(struct field){rows, offset, none});
}
