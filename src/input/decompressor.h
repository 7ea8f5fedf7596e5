/* One streaming interface to the compression formats. Streams that follow one another read as one. */
#pragma once

#include "base/span.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
    COMPRESSION_BZIP2,
};

enum {
    COMPRESSION_MAGIC_SIZE = 10, /* of the longest */
};

/* By the magic number at the start of a file. */
enum compression compression_of(struct span start);

struct decompressor;

/* Not for COMPRESSION_NONE. */
struct decompressor *decompressor_create(enum compression compression);
void decompressor_destroy(struct decompressor *decompressor);

/* Takes what it uses off `input`, and returns how much it wrote: nothing only if it needs more input, or on
 * damage. `room` is not zero. */
size_t decompressor_run(struct decompressor *decompressor, struct span *input, void *output, size_t room);
/* Whether another run may give output without more input. */
bool decompressor_may_hold_output(const struct decompressor *decompressor);
/* Whether the input so far ends where a stream ends, and all its output was taken. */
bool decompressor_is_done(const struct decompressor *decompressor);
/* Why it stopped for good, or null. */
const char *decompressor_damage(const struct decompressor *decompressor);
