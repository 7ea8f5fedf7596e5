/* The bytes of a descriptor, read once from start to end, and inflated if they are in gzip or zstd format. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Whether a file that starts with these bytes is one that a byte stream would inflate. */
bool is_compressed_file(struct span start);

/* `descriptor` and `name` are borrowed. Waits for the first bytes. */
struct byte_stream *byte_stream_create(int descriptor, const char *name, struct error *error);
void byte_stream_destroy(struct byte_stream *stream);

/* Waits for at least one byte; `*size` is zero only at the end. A cut or damaged tail is an end too. */
bool byte_stream_read(struct byte_stream *stream, uint8_t *bytes, size_t room, size_t *size,
                      struct error *error);
/* False if a read would still have to wait after a moment. */
bool byte_stream_is_ready(const struct byte_stream *stream);
bool byte_stream_is_compressed(const struct byte_stream *stream);
/* Why inflating stopped before the end, or null. */
const char *byte_stream_damage(const struct byte_stream *stream);

/* Copies `start` and all that is left to a temporary file. Its descriptor, or -1. */
int byte_stream_spool(struct byte_stream *stream, struct span start, struct error *error);
