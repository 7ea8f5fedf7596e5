/* How many columns of a terminal a text takes, whatever the locale. Texts are valid UTF-8 without control
 * characters, as buffer_append_printable() makes them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t text_take_character(const char **text);

/* Two for most of East Asia's characters, and zero for accents that join the one before. */
size_t character_width(uint32_t character);

/* The bytes of the longest start of `text` that fits in `room` columns; `*width` is what it takes. */
size_t text_fit(const char *text, size_t room, size_t *width);

static inline size_t text_width(const char *text)
{
    size_t width;
    text_fit(text, SIZE_MAX, &width);
    return width;
}
