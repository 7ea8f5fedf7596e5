/* The format's tables: an object with the number of rows, and an array for each column. */
#pragma once

#include "base/intern.h"
#include "base/sink.h"
#include "output/json.h"

struct columns {
    struct json json;
    struct sink *sink;
    size_t length; /* of the table that is being written */
};

typedef void cell_writer(struct json *json, const void *rows, size_t index);

/* End it with json_end_object(). */
void columns_begin(struct columns *columns, const char *key, size_t length);
void columns_write(struct columns *columns, const char *key, cell_writer *write, const void *rows);
/* Every cell is `text`, which is JSON. */
void columns_fill(struct columns *columns, const char *key, const char *text);
/* The rows are the keys of `rows`, and a cell is the int32_t at `offset` in one. `none` is the JSON for a
 * negative one. */
void columns_write_field(struct columns *columns, const char *key, const struct interner *rows, size_t offset,
                         const char *none);
