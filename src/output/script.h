/* Every sample as `perf script` prints it. */
#pragma once

#include "base/sink.h"
#include "store/names.h"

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
};

enum time_base {
    TIME_AS_RECORDED,
    TIME_SINCE_FIRST,    /* sample that is printed */
    TIME_SINCE_PREVIOUS, /* likewise */
};

/* The fields of an event are its defaults, less `removed`, plus `added`. */
struct script_options {
    unsigned added, removed; /* enum script_field */
    bool header;             /* comments on the recording come first */
    bool nanoseconds;
    enum time_base time_base;
    bool hide_call_graphs;
    bool full_source_paths;
};

struct script;

struct script *script_create(const struct script_options *options, const struct resolver *resolver,
                             struct names *names, struct sink *sink, struct warnings *warnings);
void script_destroy(struct script *script);

/* It fails when the sink does. */
bool script_add(struct script *script, const struct resolved_sample *sample, struct error *error);
