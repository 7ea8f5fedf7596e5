/* A sample as the kernel wrote it, and the same without the unused room of its snapshot. */
#pragma once

#include "base/buffer.h"
#include "perfdata/sample.h"

struct taken_sample {
    struct span record;
    struct sample fields;
    struct sample_layout layout;
};

/* False if the record is too short for its event. */
bool taken_sample_decode(struct span record, const struct event *event, struct taken_sample *sample);

enum {
    TRIMMED_PIECES = 3,
};

/* A zeroed one is ready. The first piece is `head`. */
struct trimmed_sample {
    struct span pieces[TRIMMED_PIECES];
    size_t size;
    struct buffer head, tail;
};

/* Keeps at most `limit` bytes of the snapshot, a multiple of 8. */
void taken_sample_trim(const struct taken_sample *sample, size_t limit, struct trimmed_sample *trimmed);
void trimmed_sample_deinit(struct trimmed_sample *trimmed);
