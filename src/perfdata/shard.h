/* One sequence of records, in the order in which it was written: a file's data, a stream, or one file of a
 * directory recording. Compressed records are replaced by what they hold. */
#pragma once

#include "input/input.h"
#include "perfdata/records.h"

enum read_result {
    READ_RECORD,
    READ_WAITING, /* a stream has nothing for now; the next call waits for it */
    READ_END,
    READ_FAILED,
};

/* Where the records are. All is borrowed. */
struct shard_source {
    const char *name;
    bool swap;
    struct input *stream; /* if null, they are in the file `descriptor` */
    int descriptor;
    uint64_t start, end;
};

struct shard *shard_create(const struct shard_source *source, struct chunk_pool *pool);
void shard_destroy(struct shard *shard);

/* The record is valid until the next call. Its time is left zero. */
enum read_result shard_next(struct shard *shard, struct record *record, struct error *error);

/* How far it has read, in bytes from the start of the file. */
uint64_t shard_position(const struct shard *shard);
/* After READ_END: null if the last record was whole, or else what was found there. */
const char *shard_flaw(const struct shard *shard);
