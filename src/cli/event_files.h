/* The files of `script --per-event-dump`: RECORDING.EVENT.dump for each event that has a sample. */
#pragma once

#include "base/array.h"
#include "base/sink.h"
#include "perfdata/sample.h"

/* Set `recording`, and zero the rest. */
struct event_files {
    const char *recording;
    ARRAY(struct sink *) sinks; /* by event */
};

/* Opens it if need be. Null on failure. */
struct sink *event_files_sink(struct event_files *files, const struct event *event, struct error *error);
/* Releases them all. They are published if `is_whole`, which is also the result unless that fails. */
bool event_files_finish(struct event_files *files, bool is_whole, struct error *error);
