/* Groups with :S, whose leader alone samples, and reads every member's count. A count means something only
 * beside the one before it, which a rotated or overwritten output would lack. So each such sample becomes one
 * for each event that moved, with the step as its period. A zeroed reader is ready. */
#pragma once

#include "base/table.h"
#include "record/sampling/rings.h"

struct group_reader {
    struct table threads;          /* each to a table from a counter's id to its last count, plus one */
    id_list exited, exited_before; /* in this round, and in the last */
    struct buffer sample;
};

/* `attr` is the leader's as planned. `record` has the counts in the place of a period. False if the handler
 * wants it again later. */
bool group_reader_expand(struct group_reader *reader, const struct perf_event_attr *attr, bool is_inherited,
                         size_t ring_index, struct span record, record_handler *handler, void *context);
void group_reader_note_exit(struct group_reader *reader, uint32_t tid);
/* After each pass that empties the rings: a thread's last samples may come a pass later than its exit. */
void group_reader_end_round(struct group_reader *reader);
void group_reader_deinit(struct group_reader *reader);
