#include "input/decompressor.h"

#include "base/memory.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    MAX_STEP = 1 << 30, /* zlib and bzip2 count in 32 bits */
    MAX_XZ_MEMORY = 256 << 20,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

struct decompressor {
    const struct codec *codec;
    bool has_ended_stream, has_filled_room;
    const char *damage;
    union {
        z_stream zlib;
        ZSTD_DStream *zstd;
        lzma_stream xz;
        bz_stream bzip2;
    };
};

/* One step of a codec leaves in the two sizes what it did not use. */
struct codec_buffers {
    const uint8_t *input;
    uint8_t *output;
    size_t input_size, output_size;
};

struct codec {
    bool (*begin)(struct decompressor *self);
    /* Returns whether a stream has ended. */
    bool (*step)(struct decompressor *self, struct codec_buffers *buffers);
    void (*end)(struct decompressor *self);
    bool goes_on; /* into the next stream, without a new beginning */
};

/* "BZh" alone could as well begin the name of a tar file's first member. */
static bool starts_bzip2(struct span start)
{
    const struct span first_block = span_from(start, 4); /* after the block size */
    return span_starts_with(start, span_of_string("BZh")) &&
           (span_starts_with(first_block, span_of_string("1AY&SY")) ||
            span_starts_with(first_block, span_of_string("\x17rE8P\x90"))); /* the end, of an empty file */
}

enum compression compression_of(struct span start)
{
    if (span_starts_with(start, span_of_string("\x1f\x8b")))
        return COMPRESSION_GZIP;
    if (span_starts_with(start, span_of_string("\x28\xb5\x2f\xfd")) ||
        span_starts_with(start, span_of_string("\x50\x2a\x4d\x18"))) /* pzstd's frame of sizes */
        return COMPRESSION_ZSTD;
    if (span_starts_with(start, span_of_string("\3757zXZ")))
        return COMPRESSION_XZ;
    return starts_bzip2(start) ? COMPRESSION_BZIP2 : COMPRESSION_NONE;
}

/* Through these, a lack of memory is not taken for damage. */
static void *allocate_for_xz(void *context, size_t count, size_t size)
{
    (void)context;
    return reallocate(NULL, count, size);
}

static void *allocate_for_zlib(void *context, uInt count, uInt size)
{
    return allocate_for_xz(context, count, size);
}

static void *allocate_for_bzip2(void *context, int count, int size)
{
    return allocate_for_xz(context, (size_t)count, (size_t)size);
}

static void free_for_codec(void *context, void *block)
{
    (void)context;
    free(block);
}

static bool begin_zlib(struct decompressor *self)
{
    self->zlib = (z_stream){.zalloc = allocate_for_zlib, .zfree = free_for_codec};
    return inflateInit(&self->zlib) == Z_OK;
}

static bool begin_gzip(struct decompressor *self)
{
    self->zlib = (z_stream){.zalloc = allocate_for_zlib, .zfree = free_for_codec};
    return inflateInit2(&self->zlib, GZIP_WINDOW_BITS) == Z_OK;
}

static bool step_zlib(struct decompressor *self, struct codec_buffers *buffers)
{
    z_stream *stream = &self->zlib;
    stream->next_in = buffers->input;
    stream->avail_in = (uInt)buffers->input_size;
    stream->next_out = buffers->output;
    stream->avail_out = (uInt)buffers->output_size;
    const int status = inflate(stream, Z_NO_FLUSH);
    buffers->input_size = stream->avail_in;
    buffers->output_size = stream->avail_out;
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        self->damage = stream->msg ? stream->msg : zError(status);
    return status == Z_STREAM_END;
}

static void end_zlib(struct decompressor *self)
{
    inflateEnd(&self->zlib);
}

static bool begin_zstd(struct decompressor *self)
{
    self->zstd = ZSTD_createDStream();
    return self->zstd != NULL;
}

static bool step_zstd(struct decompressor *self, struct codec_buffers *buffers)
{
    ZSTD_inBuffer input = {buffers->input, buffers->input_size, 0};
    ZSTD_outBuffer output = {buffers->output, buffers->output_size, 0};
    const size_t status = ZSTD_decompressStream(self->zstd, &output, &input);
    buffers->input_size -= input.pos;
    buffers->output_size -= output.pos;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        out_of_memory();
    if (ZSTD_isError(status))
        self->damage = ZSTD_getErrorName(status);
    return status == 0;
}

static void end_zstd(struct decompressor *self)
{
    ZSTD_freeDStream(self->zstd);
}

static bool begin_xz(struct decompressor *self)
{
    static const lzma_allocator allocator = {allocate_for_xz, free_for_codec, NULL};
    self->xz = (lzma_stream){.allocator = &allocator};
    return lzma_stream_decoder(&self->xz, MAX_XZ_MEMORY, 0) == LZMA_OK;
}

static bool step_xz(struct decompressor *self, struct codec_buffers *buffers)
{
    lzma_stream *stream = &self->xz;
    stream->next_in = buffers->input;
    stream->avail_in = buffers->input_size;
    stream->next_out = buffers->output;
    stream->avail_out = buffers->output_size;
    const lzma_ret status = lzma_code(stream, LZMA_RUN);
    buffers->input_size = stream->avail_in;
    buffers->output_size = stream->avail_out;
    if (status == LZMA_MEMLIMIT_ERROR)
        self->damage = "its xz dictionary needs too much memory";
    else if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR)
        self->damage = "damaged xz data";
    return status == LZMA_STREAM_END;
}

static void end_xz(struct decompressor *self)
{
    lzma_end(&self->xz);
}

static bool begin_bzip2(struct decompressor *self)
{
    self->bzip2 = (bz_stream){.bzalloc = allocate_for_bzip2, .bzfree = free_for_codec};
    return BZ2_bzDecompressInit(&self->bzip2, 0, 0) == BZ_OK;
}

static bool step_bzip2(struct decompressor *self, struct codec_buffers *buffers)
{
    bz_stream *stream = &self->bzip2;
    stream->next_in = (char *)buffers->input;
    stream->avail_in = (unsigned)buffers->input_size;
    stream->next_out = (char *)buffers->output;
    stream->avail_out = (unsigned)buffers->output_size;
    const int status = BZ2_bzDecompress(stream);
    buffers->input_size = stream->avail_in;
    buffers->output_size = stream->avail_out;
    if (status != BZ_OK && status != BZ_STREAM_END)
        self->damage = "damaged bzip2 data";
    return status == BZ_STREAM_END;
}

static void end_bzip2(struct decompressor *self)
{
    BZ2_bzDecompressEnd(&self->bzip2);
}

static const struct codec codecs[] = {
    [COMPRESSION_ZLIB] = {begin_zlib, step_zlib, end_zlib, false},
    [COMPRESSION_GZIP] = {begin_gzip, step_zlib, end_zlib, false},
    [COMPRESSION_ZSTD] = {begin_zstd, step_zstd, end_zstd, true},
    [COMPRESSION_XZ] = {begin_xz, step_xz, end_xz, false},
    [COMPRESSION_BZIP2] = {begin_bzip2, step_bzip2, end_bzip2, false},
};

static void begin_stream(struct decompressor *self)
{
    if (!self->codec->begin(self))
        out_of_memory();
}

struct decompressor *decompressor_create(enum compression compression)
{
    struct decompressor *self = allocate(1, sizeof *self);
    self->codec = &codecs[compression];
    begin_stream(self);
    return self;
}

void decompressor_destroy(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    decompressor->codec->end(decompressor);
    free(decompressor);
}

size_t decompressor_run(struct decompressor *decompressor, struct span *input, void *output, size_t room)
{
    struct decompressor *self = decompressor;
    room = MIN(room, MAX_STEP);
    size_t size = 0;
    while (!size && !self->damage && (input->size || decompressor_may_hold_output(self))) {
        if (self->has_ended_stream && !self->codec->goes_on) {
            self->codec->end(self);
            begin_stream(self);
        }
        const size_t offered = MIN(input->size, MAX_STEP);
        struct codec_buffers buffers = {input->data, output, offered, room};
        self->has_ended_stream = self->codec->step(self, &buffers);
        self->has_filled_room = !buffers.output_size;
        *input = span_from(*input, offered - buffers.input_size);
        size = room - buffers.output_size;
    }
    return size;
}

bool decompressor_may_hold_output(const struct decompressor *decompressor)
{
    return decompressor->has_filled_room && !decompressor->has_ended_stream;
}

bool decompressor_is_done(const struct decompressor *decompressor)
{
    return decompressor->has_ended_stream;
}

const char *decompressor_damage(const struct decompressor *decompressor)
{
    return decompressor->damage;
}
