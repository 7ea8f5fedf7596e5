#include "output/script.h"
#include "cli/command.h"
#include "cli/values.h"
#include "usage/suggestion.h"

#include <unistd.h>

enum {
    /* These follow a frame's address, and would print nothing without it. */
    FIELDS_OF_FRAMES =
        FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE | FIELD_END | FIELD_VIA,
};

static const struct {
    const char *name;
    enum script_field field;
} field_names[] = {
    {"comm", FIELD_COMM},   {"pid", FIELD_PID},         {"tid", FIELD_TID},       {"cpu", FIELD_CPU},
    {"misc", FIELD_MISC},   {"time", FIELD_TIME},       {"period", FIELD_PERIOD}, {"event", FIELD_EVENT},
    {"trace", FIELD_TRACE}, {"addr", FIELD_ADDR},       {"weight", FIELD_WEIGHT}, {"ip", FIELD_IP},
    {"sym", FIELD_SYM},     {"symoff", FIELD_SYMOFF},   {"dso", FIELD_DSO},       {"dsoff", FIELD_DSOFF},
    {"end", FIELD_END},     {"srcline", FIELD_SRCLINE}, {"via", FIELD_VIA},
};

static bool find_field(const char *name, unsigned *field, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(field_names); i++) {
        *field = field_names[i].field;
        if (strcmp(name, field_names[i].name) == 0)
            return true;
        suggestion_consider(&suggestion, field_names[i].name);
    }
    if (strchr(name, ':'))
        return fail(error, "fields are the same for all events: leave the type out of '%s'", name);
    return suggestion.best ? fail(error, "unknown field '%s'; did you mean '%s'?", name, suggestion.best)
                           : fail(error, "unknown field '%s'", name);
}

static bool parse_fields(const char *list, struct arena *strings, struct script_options *options,
                         struct error *error)
{
    if (list[0] != '+' && list[0] != '-') {
        options->added = 0;
        options->removed = ~0U;
    }
    for (const char *item; (item = list_take(&list, ", ", strings));) {
        unsigned field;
        if (!find_field(item + (item[0] == '+' || item[0] == '-'), &field, error))
            return false;
        if (item[0] == '-') {
            options->added &= ~field;
            options->removed |= field;
        } else {
            options->added |= field | (field & FIELDS_OF_FRAMES ? FIELD_IP : 0);
        }
    }
    return true;
}

static bool print_samples(const struct invocation *invocation, struct resolver *resolver, const void *options,
                          struct sink *sink, struct error *error)
{
    struct names *names = names_create(resolver, &invocation->names, invocation->warnings);
    struct script *script = script_create(options, resolver, names, sink, invocation->warnings);
    struct resolved_sample sample;
    bool ok = true;
    for (enum pulled pulled;
         ok && (pulled = invocation_pull(invocation, resolver, &sample, error)) != PULLED_END;) {
        if (pulled == PULLED_PAUSE)
            sink_flush(sink); /* the next sample meets a failure */
        else
            ok = pulled == PULLED_SAMPLE && script_add(script, &sample, error);
    }
    script_destroy(script);
    names_destroy(names);
    return ok && invocation_require_samples(invocation, resolver, error);
}

static enum exit_status run(struct invocation *invocation)
{
    struct error error;
    if (invocation->weight == WEIGHT_SAMPLES)
        return invocation_misused(invocation,
                                  "script prints each sample with its period: leave out --weight samples");
    const bool since_first = invocation_option(invocation, "reltime");
    const bool since_previous = invocation_option(invocation, "deltatime");
    if (since_first && since_previous)
        return invocation_misused(invocation, "choose one of --reltime and --deltatime");
    struct script_options options = {
        .time_base = since_first      ? TIME_SINCE_FIRST
                     : since_previous ? TIME_SINCE_PREVIOUS
                                      : TIME_AS_RECORDED,
        .header = invocation_option(invocation, "header"),
        .nanoseconds = invocation_option(invocation, "ns"),
        .hide_call_graphs = invocation_option(invocation, "hide-call-graph"),
        .full_source_paths = invocation_option(invocation, "full-source-path"),
    };
    array_for_each (given, &invocation->given) {
        if (strcmp(given->name, "fields") == 0 &&
            !parse_fields(given->argument, &invocation->strings, &options, &error))
            return invocation_misused(invocation, "%s", error.message);
    }
    options.added |= invocation->resolving.waits && !(options.removed & FIELD_END) ? FIELD_END : 0;
    options.added |= invocation->names.lines ? FIELD_SRCLINE : 0;
    invocation->names.lines = options.added & FIELD_SRCLINE;

    /* Progress would tear the lines on a terminal, or in the pager behind a pipe. */
    if (invocation_writes_standard_output(invocation) &&
        (isatty(STDOUT_FILENO) || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0))
        invocation->resolving.with_progress = false;
    invocation->resolving.with_pauses = true;

    return invocation_stream(invocation, false, print_samples, &options);
}

static const struct command_option own_options[] = {
    {"fields", 'F', "LIST",
     "print these fields, or add (+pid) and remove (-period) some: comm, pid, tid, cpu, misc, time, period, "
     "event, trace, addr, weight, ip, sym, symoff, dso, dsoff, srcline, end, via"},
    {"header", 0, NULL, "start with comments on the recorded machine, command and events"},
    {"ns", 0, NULL, "print times to the nanosecond"},
    {"reltime", 0, NULL, "count times from the first sample"},
    {"deltatime", 0, NULL, "count each time from the sample before"},
    {"hide-call-graph", 'G', NULL, "print only the sampled function"},
    {"full-source-path", 0, NULL, "print source files with their folders"},
    {0},
};

const struct command command_script = {
    .name = "script",
    .rank = 20,
    .summary = "print every sample in time order, as perf script does",
    .usage = "[OPTION...] [RECORDING]",
    .description =
        "Prints every sample of every event with its call stack, in the format of 'perf script', for "
        "the tools that read it.\n\n"
        "Two fields are unspool's own. 'end' ends each stack that is not whole with the frame "
        "[truncated] or [incomplete]. 'via' says what gave each frame, such as cfi, analysis or chain.\n\n"
        "With --weight off-cpu it prints each wait instead, at its start and with its length as the period, "
        "in the order of their ends. --weight wall adds the running time between them.",
    .examples = "# Write a file for the Firefox Profiler\n"
                "unspool script -F +pid -o profile.txt\n"
                "# Show source lines, for one thread\n"
                "unspool script -F comm,time,ip,sym,srcline --tid 4711",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT,
    .options = own_options,
    .run = run,
};
