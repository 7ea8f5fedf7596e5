/* Turns snapshots into finished chains while recording, by the same code as a host would. Its memory stays
 * within bounds however long it runs. */
#pragma once

#include "base/arch.h"
#include "base/buffer.h"
#include "perfdata/records.h"
#include "perfdata/sample.h"

struct finisher_totals {
    uint64_t kept;   /* snapshots */
    uint64_t unkept; /* those that should have been */
};

/* `kept_rate` is the budget for snapshots, in bytes a second. */
struct finisher *finisher_create(enum arch kernel_arch, uint64_t kept_rate);
void finisher_destroy(struct finisher *finisher);

/* For every record of the recording other than a sample, before the samples that follow it in time. */
void finisher_note(struct finisher *finisher, const struct record *record);
/* Before each batch of samples. While the recorder `is_behind`, no snapshot is kept. */
void finisher_start_round(struct finisher *finisher, bool is_behind);

/* The record that stands for a sample with a snapshot, until the next call. Null if it would be too large,
 * or if a file changed under it twice. */
struct buffer *finisher_finish(struct finisher *finisher, struct span record, const struct sample *sample,
                               const struct sample_layout *layout);

struct finisher_totals finisher_totals(const struct finisher *finisher);
