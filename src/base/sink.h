/* Buffered output that is published only when whole.
 *
 * A regular file is written out of sight and takes its name at sink_commit(), so a failure never replaces a
 * good file with half of one. Standard output ("-"), /dev/fd/N, pipes and devices are written directly. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct sink {
    struct buffer buffer; /* append here, and call sink_drain() now and then */
    int descriptor;
    int write_errno;     /* of the first write that failed; later output is dropped */
    uint64_t written;    /* bytes that have left the buffer */
    char *name;          /* for messages */
    char *final_path;    /* null when written directly */
    char *visible_draft; /* null where the file system offers nameless files */
};

bool sink_open(struct sink *sink, const char *path, struct error *error);
/* Each of these two releases the sink. */
bool sink_commit(struct sink *sink, struct error *error);
void sink_abandon(struct sink *sink);

/* Writes the buffer out. False once any write has failed: sink_commit() then says why. */
bool sink_flush(struct sink *sink);

/* Like sink_flush(), but waits until a write is worth its cost. */
static inline bool sink_drain(struct sink *sink)
{
    return sink->buffer.size < (128 << 10) ? !sink->write_errno : sink_flush(sink);
}

static inline bool sink_is_seekable(const struct sink *sink)
{
    return sink->final_path != NULL;
}

/* Replaces bytes that were appended earlier. Only for a seekable sink. */
bool sink_patch(struct sink *sink, uint64_t offset, struct span bytes);
