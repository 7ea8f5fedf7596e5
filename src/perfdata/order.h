/* Puts records into time order; those of equal time stay in the order in which they came.
 *
 * A recording is a sequence of sorted runs, one for each visit to a processor's buffer, so this merges runs
 * instead of sorting records. A zeroed queue is empty. */
#pragma once

#include "base/array.h"
#include "perfdata/records.h"

struct order_queue {
    ARRAY(struct order_run *) heap; /* by the time of each run's next record */
    struct order_run *open_run;     /* the newest, if it is still in the heap */
    uint64_t runs_made;
    size_t count;
    uint64_t bytes;
};

void order_queue_deinit(struct order_queue *queue);

/* Retains the record's chunk. */
void order_queue_push(struct order_queue *queue, const struct record *record);
/* The oldest record. The queue must not be empty. */
void order_queue_peek(const struct order_queue *queue, bool swap, struct record *record);
/* Removes what was just peeked. The caller gets a reference to its chunk. */
void order_queue_pop(struct order_queue *queue, const struct record *record);

/* The time of the oldest record. The queue must not be empty. */
uint64_t order_queue_first_time(const struct order_queue *queue);
