/* The options that say what a sample holds and when to take one. Nearly all are perf's. */
#pragma once

#include "base/error.h"
#include "record/events/choice.h"
#include "usage/parser.h"

/* One -e, with the options that follow it and belong to it. */
struct event_request {
    const char *list, *filter;
    bool excludes_recorder;
};

/* In milliseconds from the start. */
struct sampling_window {
    uint64_t start, end;
};

#define NEVER UINT64_MAX

/* Zero or empty where not given. */
struct sampling_options {
    ARRAY(struct event_request) requests;
    uint64_t fields; /* more PERF_SAMPLE bits */
    const char *registers;
    uint16_t max_stack;
    bool has_clock;
    int clock;
    bool all_user, all_kernel, only_user_chains, only_kernel_chains;
    bool no_inherit, counts_threads, tracks_namespaces, has_strict_frequency, is_verbose;
    int realtime_priority;

    ARRAY(struct sampling_window) windows; /* in order */
    const char *control;
};

enum option_result {
    OPTION_NOT_MINE,
    OPTION_APPLIED,
    OPTION_INVALID, /* fills the error */
};

enum option_result sampling_options_apply(struct sampling_options *options,
                                          const struct command_option *option, const char *argument,
                                          struct error *error);
/* Looks the events up on this machine. Without -e, that is cycles. */
bool sampling_options_choose(const struct sampling_options *options, event_choices *events,
                             struct error *error);
void sampling_options_deinit(struct sampling_options *options);
