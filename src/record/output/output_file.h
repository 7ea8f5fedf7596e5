/* One perf.data that is being written, to a file or to a reader that may be slow. */
#pragma once

#include "base/cursor.h"
#include "base/sink.h"
#include "perfdata/format.h"
#include "perfdata/writer.h"
#include "record/options.h"
#include "record/system/signals.h"

/* It must not move. */
struct output_file {
    struct sink sink; /* its buffer holds what a reader has not taken yet */
    struct writer *writer;
    bool may_stall;
    uint64_t samples;
};

static inline bool is_sample(struct span record)
{
    struct cursor header = cursor_over(record, false);
    return cursor_u32(&header) == PERF_RECORD_SAMPLE;
}

/* Touches no existing file yet. Needs output_file_deinit() whatever the result. */
bool output_file_init(struct output_file *file, const char *path, const struct record_options *options,
                      struct error *error);
void output_file_deinit(struct output_file *file);

/* Whether publishing it would push an earlier recording aside. */
bool output_file_would_displace(const struct output_file *file);

/* Writes what the writer has put out, as far as that takes no waiting. False once a write has failed. */
bool output_file_send(struct output_file *file);
/* Completes it, and waits for its reader unless the user wants to stop. The sink is left to be committed. */
bool output_file_complete(struct output_file *file, struct stop_request *stop, struct error *error);
