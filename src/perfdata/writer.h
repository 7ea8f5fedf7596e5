/* Encodes a perf.data, as a file or as a pipe's stream. It does no I/O: bytes are appended to a buffer, which
 * the caller may write out and empty between calls. */
#pragma once

#include "base/buffer.h"

struct writer_options {
    bool is_pipe;
    bool is_headless;      /* only records, for writer_add_encoded() of another writer */
    bool swap;             /* all that is added is in the other byte order, and so is the result */
    int compression_level; /* of zstd; zero for none */
    /* A file's features come last. This repeats among its first records those that were added by then, so
     * that a file that is never finished has them too. */
    bool early_features;
    uint64_t max_size; /* zero for no limit. Add events and features before records for it to hold. */
};

struct writer *writer_create(const struct writer_options *options, struct buffer *output);
void writer_destroy(struct writer *writer);

/* Both copy their bytes, and may be called at any time. `attr` is a perf_event_attr of any size; `ids` are
 * u64. A feature replaces an earlier one of the same id. A pipe has no room for one above 64 KB, except
 * for tracing data and build-ids. */
void writer_add_event(struct writer *writer, struct span attr, struct span ids);
void writer_add_feature(struct writer *writer, uint32_t id, struct span payload);

/* Bytes of the data section: a whole record, or a piece of the payload that trails one. */
void writer_add_record(struct writer *writer, struct span record);
/* One record that lies in several places. */
void writer_add_pieces(struct writer *writer, const struct span *pieces, size_t count);
/* Makes the output hold every record so far. Each call costs some compression. */
void writer_flush(struct writer *writer);
/* Flushes so that what follows can be decompressed without what came before. */
void writer_end_frame(struct writer *writer);
/* The output of a headless writer with the same compression, from one end of a frame to another. */
void writer_add_encoded(struct writer *writer, struct span records);
/* Whether `max_size` was reached: the last record added was dropped, and so are all later ones. */
bool writer_is_full(const struct writer *writer);

/* Appends all that is left. For a file, returns the bytes to write over its start: until then it reads as an
 * interrupted recording. They live as long as the writer. Empty for a pipe. */
struct span writer_finish(struct writer *writer);

/* For building records in the host's byte order. record_end() pads to 8 bytes and fills in the size. */
void record_begin(struct buffer *record, uint32_t type, uint16_t misc);
void record_end(struct buffer *record);

static inline void buffer_append_u32(struct buffer *buffer, uint32_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

static inline void buffer_append_u64(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

static inline void buffer_pad_to_8(struct buffer *buffer)
{
    buffer_fill(buffer, 0, -buffer->size & 7);
}
