/* The words of a Go program's data, as they are once it is loaded at the address that it was linked for. */
#pragma once

#include "base/cursor.h"
#include "elf/go/pclntab.h"

static inline struct cursor go_cursor(const struct pclntab *table, struct span bytes, uint64_t position)
{
    struct cursor cursor = cursor_over(bytes, table->image->swap);
    cursor_seek(&cursor, position);
    return cursor;
}

/* The cursor must be over a part of the image's file. */
static inline uint64_t go_pointer(const struct pclntab *table, struct cursor *cursor)
{
    const uint64_t stored = cursor_unsigned(cursor, table->word_size);
    if (stored || cursor->failed)
        return stored;
    const size_t start = (size_t)(cursor->bytes.data - table->image->file.data);
    return table_get(&table->relocated, start + cursor->position - table->word_size);
}
