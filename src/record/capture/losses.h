/* Counts what was lost, samples apart from other records, and writes that into the recording. */
#pragma once

#include "record/capture/backlog.h"

/* A zeroed one has seen no loss. */
struct losses {
    uint64_t samples, other_records; /* in all */
    uint64_t cut_snapshots;
    uint64_t in_backlog; /* records of both kinds that were drained, but found no room or time */

    struct counters_lost in_rings; /* as far as it has been written down */
    bool is_counted;               /* `in_rings` is as fresh as any record of this round */
};

/* For the kernel's report that a ring had no room for `count` records. */
void losses_add_reported(struct losses *losses, struct stream *stream, const struct counters *counters,
                         uint64_t count, const struct origin *origin);
void losses_add_dropped(struct losses *losses, struct stream *stream, const struct backlog_losses *dropped);
/* After the last drain: those that the rings had no room to report. */
void losses_add_unreported(struct losses *losses, struct stream *stream, const struct counters *counters,
                           uint64_t time);
