/* What holds a recording's records: a file, a pipe or a directory, perhaps compressed as a whole. */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/shard.h"

struct container {
    int descriptor;                             /* of the file with the header */
    uint64_t size;                              /* of that file; zero for a stream */
    struct input *stream, *own_stream;          /* the second is null if the first is borrowed */
    ARRAY(struct shard_source) sources;         /* the first is in `descriptor` or `stream` */
    bool must_seek;                             /* even a pipe's records are needed more than once */
    bool is_pipe_format;                        /* its header is spread over records */
    bool expects_shards;                        /* it is the header of a directory recording */
    bool is_unfinished;                         /* the recorder did not get to complete the header */
    bool is_cut;                                /* the file is shorter than its header says */
    struct file_section features[FEATURE_BITS]; /* those that are whole; the others have offset zero */
};

/* `path` is "-" for standard input. A `stream` that is not null is read in its place. Fills `recording` from
 * the header. Call container_close() even on failure. */
bool container_open(struct container *container, const char *path, struct input *stream, bool must_seek,
                    struct recording *recording, struct error *error);
void container_close(struct container *container);

struct buffer;

/* Replaces `bytes` with a section of the file. False if the file does not hold all of it. */
bool container_read(const struct container *container, struct file_section section, struct buffer *bytes);
