#include "perfdata/middle.h"

#include "base/memory.h"
#include "perfdata/format.h"

#include <unistd.h>

enum {
    PROBE_SIZE = 256 << 10, /* holds a few records of the largest size */
    LEAST_PARTED_SIZE = 4 * PROBE_SIZE,
    MAX_STEPS = 1 << 18,
};

/* Follows headers from `at` to the end of `bytes`, and gives the last; zero if one is implausible. A walk
 * that begins within a record either fails or falls into step. */
static size_t follow_headers(struct span bytes, size_t at, bool swap, uint32_t *steps)
{
    size_t last = 0;
    for (size_t size; at + RECORD_HEADER_SIZE <= bytes.size; at += size) {
        struct record record = {.swap = swap};
        size = record_read_header(&record, bytes.data + at);
        const bool is_plausible =
            (record.type && record.type < PERF_RECORD_MAX) || record.type == RECORD_FINISHED_ROUND;
        if (!is_plausible || size < RECORD_HEADER_SIZE || size % 8 || ++*steps > MAX_STEPS)
            return 0;
        last = at;
    }
    return last;
}

uint64_t guess_middle_record(const struct shard_source *source)
{
    if (source->stream || source->end - source->start < LEAST_PARTED_SIZE)
        return 0;
    const uint64_t middle = source->start + (source->end - source->start) / 16 * 8;
    uint8_t *probe = reallocate(NULL, PROBE_SIZE, 1);
    size_t found = 0;
    uint32_t steps = 0;
    if (pread(source->descriptor, probe, PROBE_SIZE, (off_t)middle) == PROBE_SIZE)
        for (size_t at = 0; !found && at <= UINT16_MAX; at += 8)
            found = follow_headers((struct span){probe, PROBE_SIZE}, at, source->swap, &steps);
    free(probe);
    return found ? middle + found : 0;
}
