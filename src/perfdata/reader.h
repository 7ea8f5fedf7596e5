/* Reads a recording of any kind, and gives its records in time order. */
#pragma once

#include "base/warnings.h"
#include "perfdata/container.h"

struct reader_totals {
    uint64_t sample_records; /* so far, readable or not */
    uint64_t lost;
    uint64_t bytes_read, bytes; /* `bytes` is zero for a stream */
    bool is_cut;                /* final after READ_END */
};

/* All is borrowed. */
struct reader_options {
    const char *path; /* "-" for standard input */
    const char *name; /* for messages */
    bool is_frugal;   /* trade some speed for memory */
    bool will_rewind; /* a stream is then copied to a temporary file first */
    struct warnings *warnings;
    struct input *stream; /* if `path` has been opened as one already; else null */
};

struct reader *reader_open(const struct reader_options *options, struct error *error);
/* Before either of these, chunks that were retained must be released. */
void reader_close(struct reader *reader);
void reader_rewind(struct reader *reader);

/* The next record, valid until the next call; for a PERF_RECORD_SAMPLE it fills `sample` too. Records without
 * a time come as soon as they are met. Whatever a record says about the recording has been taken in. */
enum read_result reader_next(struct reader *reader, struct record *record, struct sample *sample,
                             struct error *error);

const struct recording *reader_recording(const struct reader *reader);
const struct container *reader_container(const struct reader *reader);
struct reader_totals reader_totals(const struct reader *reader);
