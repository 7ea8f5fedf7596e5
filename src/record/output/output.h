/* Where the recorder's records go. It takes them whole, in the order of the recording, from one thread at a
 * time. */
#pragma once

#include "record/options.h"
#include "record/system/signals.h"

#include <poll.h>

struct written_file {
    char *name;
    uint64_t samples, size;
    bool is_full; /* it reached --max-size */
};

/* Hears of each file before the last, or else of why it could not be written. */
typedef void written_listener(void *context, const struct written_file *file, const struct error *failure);

/* Touches no existing file yet. It blocks SIGUSR2, so it comes before any other thread is started. */
struct record_output *record_output_create(const struct record_options *options, struct error *error);
void record_output_destroy(struct record_output *output);

void record_output_listen(struct record_output *output, written_listener *listener, void *context);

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
/* Writes what is due, without waiting for a reader. Once the command runs, call it after each round of
 * records, and ten times a second even if there are none. */
bool record_output_pump(struct record_output *output, struct error *error);

bool record_output_is_stream(const struct record_output *output);
/* Whether --max-size was reached: the last record added was dropped, and so are all later ones. */
bool record_output_is_full(const struct record_output *output);
/* Whether the reader is behind, so that what can be spared should be. */
bool record_output_lags(const struct record_output *output);
/* Whether the reader is so far behind that no more samples should be added for now. */
bool record_output_is_congested(const struct record_output *output);

/* Whether it is so young that an earlier recording still has the name, which destroying it leaves alone. */
bool record_output_is_on_probation(const struct record_output *output);

/* Waits for a reader, unless the user wants to stop. */
bool record_output_finish(struct record_output *output, struct stop_request *stop, struct error *error);
/* The last file, once that is finished. */
const struct written_file *record_output_written(const struct record_output *output);
