/* One streaming interface to the compression formats that sections, modules and tar files come in. */
#pragma once

#include "base/buffer.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_DEFLATE, /* with a zlib or a gzip header */
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
    COMPRESSION_BZIP2,
};

/* By the magic number at the start of a file. */
enum compression compression_of(struct span start);

struct decompressor;

/* `input` is borrowed. Streams that follow one another read as one. */
struct decompressor *decompressor_over(enum compression compression, struct span input);
/* Reads `descriptor` from where it stands, in whichever format it turns out to have. */
struct decompressor *decompressor_from_file(int descriptor);
void decompressor_destroy(struct decompressor *decompressor);

/* Fewer than `size` bytes only at the end, or on damage. */
size_t decompressor_read(struct decompressor *decompressor, void *output, size_t size);
/* Whether the input has ended, and did so where a stream ends. */
bool decompressor_is_done(const struct decompressor *decompressor);

/* The first `size` bytes that `input` expands to. Fastest when that is all of it. */
bool decompress_exactly(enum compression compression, struct span input, void *output, size_t size);

/* Appends all that `input` expands to. False if it is damaged or expands past `limit`. */
bool decompress(enum compression compression, struct span input, size_t limit, struct buffer *output);
