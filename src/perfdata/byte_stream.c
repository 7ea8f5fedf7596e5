#include "perfdata/byte_stream.h"

#include "base/file.h"
#include "base/memory.h"
#include "perfdata/chunk.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    MAGIC_SIZE = 4,
    BUFFER_SIZE = 128 << 10,
    PIPE_SIZE = 1 << 20,
    PATIENCE_MS = 20,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    /* Snapshots of an idle program shrink some hundred times; only a made-up file does far better. */
    MAX_EXPANSION = 4096,
    EXPANSION_ALLOWANCE = 64 << 20,
};

enum encoding {
    ENCODING_PLAIN,
    ENCODING_GZIP,
    ENCODING_ZSTD,
};

struct byte_stream {
    int descriptor;
    const char *name;
    enum encoding encoding;
    z_stream gzip;
    ZSTD_DStream *zstd;
    const char *damage;
    bool may_hold_output; /* the last read filled its room */
    uint64_t bytes_in, bytes_out;
    struct span unread; /* in `buffer` */
    uint8_t buffer[BUFFER_SIZE];
};

static enum encoding encoding_of(struct span start)
{
    if (span_starts_with(start, span_of_string("\x1f\x8b")))
        return ENCODING_GZIP;
    const bool is_zstd = span_starts_with(start, span_of_string("\x28\xb5\x2f\xfd")) ||
                         span_starts_with(start, span_of_string("\x50\x2a\x4d\x18")); /* from pzstd */
    return is_zstd ? ENCODING_ZSTD : ENCODING_PLAIN;
}

bool is_compressed_file(struct span start)
{
    return encoding_of(start) != ENCODING_PLAIN;
}

static bool read_raw(struct byte_stream *stream, uint8_t *bytes, size_t room, size_t *size,
                     struct error *error)
{
    const ssize_t got = file_read_some(stream->descriptor, bytes, room);
    *size = (size_t)MAX(got, 0);
    stream->bytes_in += *size;
    return got >= 0 || fail_errno(error, "cannot read %s", stream->name);
}

struct byte_stream *byte_stream_create(int descriptor, const char *name, struct error *error)
{
    struct byte_stream *stream = allocate(1, sizeof *stream);
    stream->descriptor = descriptor;
    stream->name = name;
    fcntl(descriptor, F_SETPIPE_SZ, PIPE_SIZE); /* fewer task switches, where it is allowed */

    size_t filled = 0;
    for (size_t size = 1; size && filled < MAGIC_SIZE; filled += size) {
        if (!read_raw(stream, stream->buffer + filled, MAGIC_SIZE - filled, &size, error)) {
            free(stream);
            return NULL;
        }
    }
    stream->unread = (struct span){stream->buffer, filled};
    stream->encoding = encoding_of(stream->unread);
    if (stream->encoding == ENCODING_GZIP && inflateInit2(&stream->gzip, GZIP_WINDOW_BITS) != Z_OK)
        out_of_memory();
    if (stream->encoding == ENCODING_ZSTD && !(stream->zstd = ZSTD_createDStream()))
        out_of_memory();
    return stream;
}

void byte_stream_destroy(struct byte_stream *stream)
{
    if (!stream)
        return;
    if (stream->encoding == ENCODING_GZIP)
        inflateEnd(&stream->gzip);
    ZSTD_freeDStream(stream->zstd);
    free(stream);
}

static size_t decode_gzip(struct byte_stream *stream, uint8_t *bytes, size_t room)
{
    z_stream *gzip = &stream->gzip;
    gzip->next_in = stream->unread.data;
    gzip->avail_in = (uInt)stream->unread.size;
    gzip->next_out = bytes;
    gzip->avail_out = (uInt)room;
    const int status = inflate(gzip, Z_NO_FLUSH);
    stream->unread = span_from(stream->unread, stream->unread.size - gzip->avail_in);
    if (status == Z_STREAM_END)
        inflateReset(gzip); /* another member may follow */
    else if (status != Z_OK && status != Z_BUF_ERROR)
        stream->damage = gzip->msg ? gzip->msg : zError(status);
    return room - gzip->avail_out;
}

// NOLINTNEXTLINE(readability-non-const-parameter): zstd writes through `bytes`.
static size_t decode_zstd(struct byte_stream *stream, uint8_t *bytes, size_t room)
{
    ZSTD_inBuffer in = {stream->unread.data, stream->unread.size, 0};
    ZSTD_outBuffer out = {bytes, room, 0};
    const size_t status = ZSTD_decompressStream(stream->zstd, &out, &in);
    stream->unread = span_from(stream->unread, in.pos);
    if (ZSTD_isError(status))
        stream->damage = ZSTD_getErrorName(status);
    return out.pos;
}

static bool read_inflated(struct byte_stream *stream, uint8_t *bytes, size_t room, size_t *size,
                          struct error *error)
{
    for (*size = 0; !*size && !stream->damage;) {
        if (!stream->unread.size && !stream->may_hold_output) {
            stream->unread.data = stream->buffer;
            if (!read_raw(stream, stream->buffer, BUFFER_SIZE, &stream->unread.size, error))
                return false;
            if (!stream->unread.size)
                return true;
        }
        *size = (stream->encoding == ENCODING_GZIP ? decode_gzip : decode_zstd)(stream, bytes, room);
        stream->may_hold_output = *size == room;
    }
    stream->bytes_out += *size;
    if (stream->bytes_out > stream->bytes_in * MAX_EXPANSION + EXPANSION_ALLOWANCE)
        return fail(error, "%s inflates to over %d times its size, which no recording does", stream->name,
                    MAX_EXPANSION);
    return true;
}

bool byte_stream_read(struct byte_stream *stream, uint8_t *bytes, size_t room, size_t *size,
                      struct error *error)
{
    if (stream->encoding != ENCODING_PLAIN)
        return read_inflated(stream, bytes, room, size, error);
    if (!stream->unread.size)
        return read_raw(stream, bytes, room, size, error);
    *size = MIN(room, stream->unread.size);
    memcpy(bytes, stream->unread.data, *size);
    stream->unread = span_from(stream->unread, *size);
    return true;
}

bool byte_stream_is_ready(const struct byte_stream *stream)
{
    return stream->unread.size || stream->may_hold_output ||
           poll(&(struct pollfd){.fd = stream->descriptor, .events = POLLIN}, 1, PATIENCE_MS) != 0;
}

bool byte_stream_is_compressed(const struct byte_stream *stream)
{
    return stream->encoding != ENCODING_PLAIN;
}

const char *byte_stream_damage(const struct byte_stream *stream)
{
    return stream->damage;
}

static bool copy_rest(struct byte_stream *stream, struct span start, int descriptor, struct error *error)
{
    uint8_t *block = reallocate(NULL, BUFFER_SIZE, 1);
    bool ok = true;
    for (struct span bytes = start; ok && bytes.size; bytes.data = block) {
        ok = file_write_all(descriptor, bytes)
                 ? byte_stream_read(stream, block, BUFFER_SIZE, &bytes.size, error)
                 : fail_errno(error, "cannot copy %s to a temporary file (TMPDIR says where)", stream->name);
    }
    free(block);
    return ok;
}

int byte_stream_spool(struct byte_stream *stream, struct span start, struct error *error)
{
    const int descriptor = temporary_file_open();
    if (descriptor < 0) {
        fail_errno(error, "cannot make a temporary file for %s (TMPDIR says where)", stream->name);
    } else if (!copy_rest(stream, start, descriptor, error)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}
