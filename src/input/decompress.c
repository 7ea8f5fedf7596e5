#include "input/decompress.h"

#include <libdeflate.h>

enum {
    CHUNK_SIZE = 256 << 10,
};

/* Much faster than zlib, but it cannot stop early. */
static bool inflate_at_once(struct span input, void *output, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool is_whole = inflater && libdeflate_zlib_decompress(inflater, input.data, input.size, output,
                                                                 size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

bool decompress_exactly(enum compression compression, struct span input, uint8_t *output, size_t size)
{
    if (compression == COMPRESSION_ZLIB && input.size && inflate_at_once(input, output, size))
        return true;
    struct decompressor *decompressor = decompressor_create(compression);
    size_t filled = 0;
    for (size_t got = 1; got && filled < size; filled += got)
        got = decompressor_run(decompressor, &input, output + filled, size - filled);
    decompressor_destroy(decompressor);
    return filled == size;
}

bool decompress(struct span input, size_t limit, struct buffer *output)
{
    const enum compression compression = compression_of(input);
    if (compression == COMPRESSION_NONE) {
        buffer_append(output, input.data, MIN(input.size, limit));
        return input.size <= limit;
    }
    struct decompressor *decompressor = decompressor_create(compression);
    const size_t start = output->size;
    for (size_t got = 1; got && output->size - start <= limit;) {
        got = decompressor_run(decompressor, &input, buffer_extend(output, CHUNK_SIZE), CHUNK_SIZE);
        output->size -= CHUNK_SIZE - got;
    }
    const bool is_whole = decompressor_is_done(decompressor) && output->size - start <= limit;
    decompressor_destroy(decompressor);
    return is_whole;
}
