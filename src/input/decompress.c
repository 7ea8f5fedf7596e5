#include "input/decompress.h"

#include "base/file.h"
#include "base/memory.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum {
    CHUNK_SIZE = 256 << 10,
    MAX_STEP = 1 << 30, /* zlib and bzip2 count in 32 bits */
    MAX_XZ_MEMORY = 256 << 20,
    MAX_MAGIC_SIZE = 6,
    ZLIB_OR_GZIP = 32,
};

enum step {
    STEP_GOES_ON,
    STEP_ENDED_STREAM,
    STEP_FAILED,
};

struct decompressor {
    enum compression compression;
    enum step last_step;
    bool is_done;
    struct span input;
    int descriptor; /* -1 once there is no more to fetch */
    uint8_t *chunk;
    union {
        z_stream zlib;
        ZSTD_DStream *zstd;
        lzma_stream xz;
        bz_stream bzip2;
    };
};

/* One call of a codec. It leaves in the two sizes what it did not use. */
struct transfer {
    const uint8_t *input;
    uint8_t *output;
    size_t input_size, output_size;
};

enum compression compression_of(struct span start)
{
    if (span_starts_with(start, span_of_string("\x1f\x8b")))
        return COMPRESSION_DEFLATE;
    if (span_starts_with(start, span_of_string("\x28\xb5\x2f\xfd")) ||
        span_starts_with(start, span_of_string("\x50\x2a\x4d\x18"))) /* pzstd's frame of sizes */
        return COMPRESSION_ZSTD;
    if (span_starts_with(start, span_of_string("\3757zXZ")))
        return COMPRESSION_XZ;
    return span_starts_with(start, span_of_string("BZh")) ? COMPRESSION_BZIP2 : COMPRESSION_NONE;
}

static void begin_stream(struct decompressor *self)
{
    bool ready = true;
    switch (self->compression) {
    case COMPRESSION_NONE:
        break;
    case COMPRESSION_DEFLATE:
        self->zlib = (z_stream){0};
        ready = inflateInit2(&self->zlib, MAX_WBITS + ZLIB_OR_GZIP) == Z_OK;
        break;
    case COMPRESSION_ZSTD:
        self->zstd = ZSTD_createDStream();
        ready = self->zstd != NULL;
        break;
    case COMPRESSION_XZ:
        self->xz = (lzma_stream)LZMA_STREAM_INIT;
        ready = lzma_stream_decoder(&self->xz, MAX_XZ_MEMORY, 0) == LZMA_OK;
        break;
    case COMPRESSION_BZIP2:
        self->bzip2 = (bz_stream){0};
        ready = BZ2_bzDecompressInit(&self->bzip2, 0, 0) == BZ_OK;
        break;
    }
    if (!ready)
        out_of_memory();
}

static void end_stream(struct decompressor *self)
{
    switch (self->compression) {
    case COMPRESSION_NONE:
        break;
    case COMPRESSION_DEFLATE:
        inflateEnd(&self->zlib);
        break;
    case COMPRESSION_ZSTD:
        ZSTD_freeDStream(self->zstd);
        break;
    case COMPRESSION_XZ:
        lzma_end(&self->xz);
        break;
    case COMPRESSION_BZIP2:
        BZ2_bzDecompressEnd(&self->bzip2);
        break;
    }
}

static enum step step_copy(struct transfer *transfer)
{
    const size_t size = MIN(transfer->input_size, transfer->output_size);
    if (size)
        memcpy(transfer->output, transfer->input, size);
    transfer->input_size -= size;
    transfer->output_size -= size;
    return STEP_ENDED_STREAM;
}

static enum step step_zlib(z_stream *stream, struct transfer *transfer)
{
    stream->next_in = transfer->input;
    stream->avail_in = (uInt)transfer->input_size;
    stream->next_out = transfer->output;
    stream->avail_out = (uInt)transfer->output_size;
    const int status = inflate(stream, Z_NO_FLUSH);
    transfer->input_size = stream->avail_in;
    transfer->output_size = stream->avail_out;
    return status == Z_STREAM_END ? STEP_ENDED_STREAM : status == Z_OK ? STEP_GOES_ON : STEP_FAILED;
}

static enum step step_zstd(ZSTD_DStream *stream, struct transfer *transfer)
{
    ZSTD_inBuffer input = {transfer->input, transfer->input_size, 0};
    ZSTD_outBuffer output = {transfer->output, transfer->output_size, 0};
    const size_t status = ZSTD_decompressStream(stream, &output, &input);
    transfer->input_size -= input.pos;
    transfer->output_size -= output.pos;
    return ZSTD_isError(status) ? STEP_FAILED : status ? STEP_GOES_ON : STEP_ENDED_STREAM;
}

static enum step step_xz(lzma_stream *stream, struct transfer *transfer)
{
    stream->next_in = transfer->input;
    stream->avail_in = transfer->input_size;
    stream->next_out = transfer->output;
    stream->avail_out = transfer->output_size;
    const lzma_ret status = lzma_code(stream, LZMA_RUN);
    transfer->input_size = stream->avail_in;
    transfer->output_size = stream->avail_out;
    return status == LZMA_STREAM_END ? STEP_ENDED_STREAM : status == LZMA_OK ? STEP_GOES_ON : STEP_FAILED;
}

static enum step step_bzip2(bz_stream *stream, struct transfer *transfer)
{
    stream->next_in = (char *)transfer->input;
    stream->avail_in = (unsigned)transfer->input_size;
    stream->next_out = (char *)transfer->output;
    stream->avail_out = (unsigned)transfer->output_size;
    const int status = BZ2_bzDecompress(stream);
    transfer->input_size = stream->avail_in;
    transfer->output_size = stream->avail_out;
    return status == BZ_STREAM_END ? STEP_ENDED_STREAM : status == BZ_OK ? STEP_GOES_ON : STEP_FAILED;
}

static enum step step(struct decompressor *self, struct transfer *transfer)
{
    switch (self->compression) {
    case COMPRESSION_DEFLATE:
        return step_zlib(&self->zlib, transfer);
    case COMPRESSION_ZSTD:
        return step_zstd(self->zstd, transfer);
    case COMPRESSION_XZ:
        return step_xz(&self->xz, transfer);
    case COMPRESSION_BZIP2:
        return step_bzip2(&self->bzip2, transfer);
    default:
        return step_copy(transfer);
    }
}

static void fetch(struct decompressor *self, size_t at_least)
{
    size_t size = 0;
    while (size < at_least && self->descriptor >= 0) {
        const ssize_t got = file_read_some(self->descriptor, self->chunk + size, CHUNK_SIZE - size);
        if (got > 0)
            size += (size_t)got;
        else
            self->descriptor = -1;
    }
    self->input = (struct span){self->chunk, size};
}

struct decompressor *decompressor_over(enum compression compression, struct span input)
{
    struct decompressor *self = allocate(1, sizeof *self);
    *self = (struct decompressor){.compression = compression, .input = input, .descriptor = -1};
    begin_stream(self);
    return self;
}

struct decompressor *decompressor_from_file(int descriptor)
{
    struct decompressor *self = allocate(1, sizeof *self);
    self->descriptor = descriptor;
    self->chunk = reallocate(NULL, CHUNK_SIZE, 1);
    fetch(self, MAX_MAGIC_SIZE);
    self->compression = compression_of(self->input);
    begin_stream(self);
    return self;
}

void decompressor_destroy(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    end_stream(decompressor);
    free(decompressor->chunk);
    free(decompressor);
}

size_t decompressor_read(struct decompressor *decompressor, void *output, size_t size)
{
    struct decompressor *self = decompressor;
    size_t filled = 0;
    while (filled < size && self->last_step != STEP_FAILED) {
        if (!self->input.size)
            fetch(self, 1);
        if (self->last_step == STEP_ENDED_STREAM) {
            self->is_done = !self->input.size;
            if (self->is_done)
                break;
            end_stream(self);
            begin_stream(self);
        }
        const size_t offered = MIN(self->input.size, MAX_STEP), room = MIN(size - filled, MAX_STEP);
        struct transfer transfer = {self->input.data, (uint8_t *)output + filled, offered, room};
        self->last_step = step(self, &transfer);
        if (self->last_step == STEP_GOES_ON && transfer.input_size == offered && transfer.output_size == room)
            self->last_step = STEP_FAILED; /* cut short */
        self->input = span_from(self->input, offered - transfer.input_size);
        filled += room - transfer.output_size;
    }
    return filled;
}

bool decompressor_is_done(const struct decompressor *decompressor)
{
    return decompressor->is_done;
}

/* Much faster than zlib, but it cannot stop early. */
static bool inflate_at_once(struct span input, void *output, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const bool is_whole = inflater && libdeflate_zlib_decompress(inflater, input.data, input.size, output,
                                                                 size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

bool decompress_exactly(enum compression compression, struct span input, void *output, size_t size)
{
    if (compression == COMPRESSION_DEFLATE && input.size && inflate_at_once(input, output, size))
        return true;
    struct decompressor *decompressor = decompressor_over(compression, input);
    const bool is_whole = decompressor_read(decompressor, output, size) == size;
    decompressor_destroy(decompressor);
    return is_whole;
}

bool decompress(enum compression compression, struct span input, size_t limit, struct buffer *output)
{
    struct decompressor *decompressor = decompressor_over(compression, input);
    const size_t start = output->size;
    for (size_t got = CHUNK_SIZE; got == CHUNK_SIZE && output->size - start <= limit;) {
        got = decompressor_read(decompressor, buffer_extend(output, CHUNK_SIZE), CHUNK_SIZE);
        output->size -= CHUNK_SIZE - got;
    }
    const bool whole = decompressor->is_done && output->size - start <= limit;
    decompressor_destroy(decompressor);
    return whole;
}
