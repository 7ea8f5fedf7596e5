/* Numbers for pieces of text: build one in `draft`, then take its number. A zeroed table is empty. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

struct texts {
    struct buffer draft;
    struct interner table;
};

static inline uint32_t texts_take(struct texts *texts)
{
    const uint32_t number = intern(&texts->table, buffer_string(&texts->draft), texts->draft.size);
    texts->draft.size = 0;
    return number;
}

static inline uint32_t texts_add_printable(struct texts *texts, const char *text)
{
    buffer_append_printable(&texts->draft, text);
    return texts_take(texts);
}

static inline const char *texts_get(const struct texts *texts, uint32_t number)
{
    return interned_string(&texts->table, number);
}

static inline void texts_deinit(struct texts *texts)
{
    buffer_deinit(&texts->draft);
    interner_deinit(&texts->table);
}
