/* How many records of each type a recording has, as `perf report --stats` prints it. */
#pragma once

#include "base/buffer.h"
#include "perfdata/recording.h"

enum {
    COUNTED_RECORD_TYPES = RECORD_COMPRESSED2 + 1,
};

/* A zeroed one has counted nothing. */
struct record_counts {
    uint64_t total;
    uint64_t by_type[COUNTED_RECORD_TYPES];
    ARRAY(uint64_t) samples; /* by event */
};

/* `event` is null for a record that is no sample. */
void record_counts_add(struct record_counts *counts, uint32_t type, const struct event *event);
void record_counts_append(struct buffer *out, const struct record_counts *counts,
                          const struct recording *recording);
void record_counts_deinit(struct record_counts *counts);

/* Such as "MMAP2". */
const char *record_type_name(uint32_t type);
