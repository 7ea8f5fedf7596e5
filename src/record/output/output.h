/* Where the recorder's records go. It takes them whole, in the order of the recording, from one thread at a
 * time. */
#pragma once

#include "record/options.h"

#include <poll.h>

/* Touches no existing file yet. */
struct record_output *record_output_create(const struct record_options *options, struct error *error);
void record_output_destroy(struct record_output *output);

/* As writer_add_event() and writer_add_feature(). Both come before any record. */
void record_output_add_event(struct record_output *output, struct span attr, struct span ids);
void record_output_add_feature(struct record_output *output, uint32_t id, struct span payload);

/* One record that lies in several places. Neither of the two waits. */
void record_output_add_pieces(struct record_output *output, const struct span *pieces, size_t count);

static inline void record_output_add(struct record_output *output, struct span record)
{
    record_output_add_pieces(output, &record, 1);
}

/* After all that describes the machine, and before the command starts. */
bool record_output_begin(struct record_output *output, struct error *error);

/* What to poll for, beside other things, between calls of record_output_pump(). */
struct pollfd record_output_watch(const struct record_output *output);
/* Writes what is due. Call it after each round of records, and ten times a second even if there are none. */
bool record_output_pump(struct record_output *output, struct error *error);

/* Whether --max-size was reached: the last record added was dropped, and so are all later ones. */
bool record_output_is_full(const struct record_output *output);
/* Whether the reader is so far behind that no more samples should be added for now. */
bool record_output_is_congested(const struct record_output *output);

bool record_output_finish(struct record_output *output, struct error *error);
/* In bytes, once it is finished. */
uint64_t record_output_size(const struct record_output *output);
