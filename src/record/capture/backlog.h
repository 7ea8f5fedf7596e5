/* Records that have left the rings and wait to be unwound. A thread of its own drains the rings, so that
 * nothing which the recorder does with one record can make them overflow. Once they are half full and the
 * backlog is filling too, that thread first cuts snapshots short, then drops samples, and last of all drops
 * other records. */
#pragma once

#include "record/capture/stream.h"
#include "record/sampling/counters.h"

struct backlog_losses {
    uint64_t cut_snapshots, samples, other_records;
    uint64_t time; /* of the last record that was dropped */
};

/* All three are borrowed. Until backlog_stop(), rings and counters may change only while the backlog is held.
 */
struct backlog *backlog_start(struct rings *rings, const struct counters *counters,
                              const struct stream *stream, struct error *error);
void backlog_stop(struct backlog *backlog);
/* After that: drains some more. False once there is nothing left to take. */
bool backlog_drain_rest(struct backlog *backlog);
void backlog_destroy(struct backlog *backlog);

/* Both take null. */
void backlog_hold(struct backlog *backlog);
void backlog_release(struct backlog *backlog);

/* Readable when records have come. */
int backlog_descriptor(const struct backlog *backlog);
/* Whether it is full enough to spare all work that can be spared. */
bool backlog_is_long(const struct backlog *backlog);

/* Takes over what has been drained so far, and returns what was lost since the last time. */
struct backlog_losses backlog_collect(struct backlog *backlog);
/* Of the collected records, hands over in time order those that no later one can precede. False if none. */
bool backlog_take(struct backlog *backlog, record_handler *handler, void *context);
