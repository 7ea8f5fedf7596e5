/* What `script` is asked to print. */
#pragma once

#include "output/name_list.h"
#include "perfdata/format.h"
#include "perfdata/sample.h"

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_MISC = 1 << 4,
    FIELD_TIME = 1 << 5,
    FIELD_PERIOD = 1 << 6,
    FIELD_EVENT = 1 << 7,
    FIELD_TRACE = 1 << 8,
    FIELD_ADDR = 1 << 9,
    FIELD_WEIGHT = 1 << 10,
    FIELD_IP = 1 << 11,
    FIELD_SYM = 1 << 12,
    FIELD_SYMOFF = 1 << 13,
    FIELD_DSO = 1 << 14,
    FIELD_DSOFF = 1 << 15,
    FIELD_SRCLINE = 1 << 16,
    FIELD_END = 1 << 17, /* not perf's: [truncated] or [incomplete] as the last frame */
    FIELD_VIA = 1 << 18, /* not perf's: what gave each frame */
    FIELD_TOD = 1 << 19,
    FIELD_UREGS = 1 << 20,
    FIELD_BRSTACK = 1 << 21,
    FIELD_INSN = 1 << 22,

    /* These follow a frame's address, and would print nothing without it. */
    FIELDS_OF_FRAMES =
        FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE | FIELD_END | FIELD_VIA,
    FIELDS_OF_PROCESSOR = FIELD_UREGS | FIELD_BRSTACK | FIELD_INSN,
};

enum shown_records {
    SHOW_MAPPINGS = 1 << 0,
    SHOW_TASKS = 1 << 1,
    SHOW_SWITCHES = 1 << 2,
    SHOW_LOSSES = 1 << 3,
};

enum time_base {
    TIME_AS_RECORDED,
    TIME_SINCE_FIRST,    /* sample that is printed */
    TIME_SINCE_PREVIOUS, /* likewise */
};

/* The fields of an event are its defaults, less `removed`, plus `added`. */
struct field_choice {
    unsigned added, removed; /* enum script_field */
};

struct script_options {
    struct field_choice fields[PERF_TYPE_MAX]; /* by type of event; that of a named PMU counts as raw */
    unsigned shown_records;                    /* enum shown_records */
    struct name_list binaries, functions;      /* only samples in these */
    bool nanoseconds;
    enum time_base time_base;
    bool hide_call_graphs;
    bool full_source_paths;
};

static inline bool script_shows_chain(const struct script_options *options, const struct event *event)
{
    return event_has_call_graphs(event) && !options->hide_call_graphs;
}
