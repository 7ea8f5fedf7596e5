/* Buffered output: the one way in which both programs write a result.
 *
 * A regular file is written out of sight and takes its name at sink_commit(), so a failure never replaces a
 * good file with half of one. Standard output ("-"), /dev/fd/N, pipes and devices are written directly. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum sink_flag {
    SINK_PRIVATE = 1 << 0,   /* only its owner may read the file */
    SINK_KEEPS_OLD = 1 << 1, /* a file of that name is not replaced, but gets ".old" after it */
};

struct sink {
    struct buffer buffer; /* append here, and call sink_drain() now and then */
    int descriptor;
    unsigned flags;      /* enum sink_flag */
    int write_errno;     /* of the first write that failed; later output is dropped */
    uint64_t written;    /* bytes that have left the buffer */
    char *name;          /* for messages */
    char *final_path;    /* null when written directly */
    char *visible_draft; /* null where the file system offers nameless files */
    bool is_published;   /* the file has its final path */
};

/* Whether `path` is "-" or leads to the same place. */
bool is_standard_output(const char *path);

/* Touches no existing file yet. */
bool sink_open_with(struct sink *sink, const char *path, unsigned flags, struct error *error);

static inline bool sink_open(struct sink *sink, const char *path, struct error *error)
{
    return sink_open_with(sink, path, 0, error);
}

/* Flushes, and gives a file its name already, for an output of which any start is worth having. What is
 * flushed from then on stays, however the program ends. */
bool sink_publish(struct sink *sink, struct error *error);

/* Each of these two releases the sink, which may then be abandoned again. */
bool sink_commit(struct sink *sink, struct error *error);
void sink_abandon(struct sink *sink);

/* Tells why a write has failed. Returns false. */
bool sink_fail(const struct sink *sink, struct error *error);

/* Writes the buffer out. False once any write has failed: sink_commit() or sink_fail() then says why. */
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
