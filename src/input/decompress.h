/* Decompression of bytes that are all in memory. */
#pragma once

#include "base/buffer.h"
#include "input/decompressor.h"

/* The first `size` bytes that `input` expands to. Fastest when that is all of it. */
bool decompress_exactly(enum compression compression, struct span input, uint8_t *output, size_t size);

/* Appends all that `input` expands to, or itself if it is not compressed. False if it is damaged or expands
 * past `limit`. */
bool decompress(struct span input, size_t limit, struct buffer *output);
