#include "output/script/script.h"
#include "cli/describing.h"
#include "cli/event_files.h"
#include "cli/script_fields.h"
#include "output/description/header.h"

#include <unistd.h>

struct printing {
    const struct invocation *invocation;
    struct resolver *resolver;
    struct names *names;
    struct script *script;
    struct sink *sink;
    struct event_files files; /* unless its recording is null, samples go there */
    bool owes_header;
};

static bool print_sample(struct printing *printing, const struct resolved_sample *sample, struct error *error)
{
    if (!script_wants_sample(printing->script, sample))
        return true;
    struct sink *sink = printing->files.recording
                            ? event_files_sink(&printing->files, sample->sample->event, error)
                            : printing->sink;
    if (!sink)
        return false;
    script_append_sample(printing->script, sample, &sink->buffer);
    return sink_drain(sink) || sink_fail(sink, error);
}

/* With new names, as frames that have been printed are of no more use. */
static void renew(struct printing *printing)
{
    script_use_names(printing->script, NULL);
    names_destroy(printing->names);
    resolver_renew(printing->resolver);
    printing->names =
        names_create(printing->resolver, &printing->invocation->names, printing->invocation->warnings);
    script_use_names(printing->script, printing->names);
}

static bool print_next(struct printing *printing, enum pulled pulled, const struct resolved_sample *next,
                       struct error *error)
{
    struct sink *sink = printing->sink;
    if (pulled == PULLED_PAUSE) {
        sink_flush(sink); /* the next sample meets a failure */
        return true;
    }
    if (pulled == PULLED_RENEWAL) {
        renew(printing);
        return true;
    }
    /* By the kernel's first record, even a pipe has described itself. */
    if (UNLIKELY(printing->owes_header) &&
        (pulled == PULLED_SAMPLE || next->record->type < RECORD_HEADER_ATTR)) {
        header_append(&sink->buffer, resolver_recording(printing->resolver),
                      invocation_option(printing->invocation, "show-info"));
        printing->owes_header = false;
    }
    if (pulled == PULLED_SAMPLE)
        return print_sample(printing, next, error);
    script_append_record(printing->script, next->record, &sink->buffer);
    return sink_drain(sink) || sink_fail(sink, error);
}

static bool print_all(const struct invocation *invocation, struct resolver *resolver, const void *options,
                      struct sink *sink, struct error *error)
{
    struct names *names = names_create(resolver, &invocation->names, invocation->warnings);
    const char *input = invocation->resolving.input;
    struct printing printing = {
        .invocation = invocation,
        .resolver = resolver,
        .names = names,
        .script = script_create(options, resolver, names, invocation->warnings),
        .sink = sink,
        .files.recording = !invocation_option(invocation, "per-event-dump") ? NULL
                           : strcmp(input, "-") == 0                        ? "perf.data"
                                                                            : input,
        .owes_header = invocation_option(invocation, "header"),
    };
    struct resolved_sample next;
    bool ok = true;
    for (enum pulled pulled;
         ok && (pulled = invocation_pull(invocation, resolver, &next, error)) != PULLED_END;)
        ok = pulled != PULLED_FAILED && print_next(&printing, pulled, &next, error);
    script_destroy(printing.script);
    names_destroy(printing.names);
    ok =
        ok && (invocation->resolving.with_records || invocation_require_samples(invocation, resolver, error));
    return event_files_finish(&printing.files, ok, error);
}

static unsigned shown_records(const struct invocation *invocation)
{
    static const struct {
        const char *option;
        enum shown_records records;
    } options[] = {
        {"show-mmap-events", SHOW_MAPPINGS},
        {"show-task-events", SHOW_TASKS},
        {"show-switch-events", SHOW_SWITCHES},
        {"show-lost-events", SHOW_LOSSES},
    };
    unsigned shown = 0;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        shown |= invocation_option(invocation, options[i].option) ? (unsigned)options[i].records : 0;
    return shown;
}

static bool choose_fields(struct invocation *invocation, struct script_options *options, struct error *error)
{
    array_for_each (given, &invocation->given)
        if (strcmp(given->name, "fields") == 0 &&
            !script_fields_parse(given->argument, &invocation->strings, options, error))
            return false;
    const unsigned lines = invocation->names.lines ? FIELD_SRCLINE : 0;
    for (size_t type = 0; type < COUNT_OF(options->fields); type++) {
        struct field_choice *choice = &options->fields[type];
        choice->added |=
            lines | (invocation->resolving.waits && !(choice->removed & FIELD_END) ? FIELD_END : 0);
        invocation->names.lines |= (choice->added & FIELD_SRCLINE) != 0;
    }
    return true;
}

static enum exit_status run(struct invocation *invocation)
{
    struct error error;
    if (invocation_option(invocation, "header-only"))
        return describe_header(invocation);
    if (invocation->weight == WEIGHT_SAMPLES)
        return invocation_misused(invocation,
                                  "script prints each sample with its period: leave out --weight samples");
    const bool since_first = invocation_option(invocation, "reltime");
    const bool since_previous = invocation_option(invocation, "deltatime");
    if (since_first && since_previous)
        return invocation_misused(invocation, "choose one of --reltime and --deltatime");
    struct script_options options = {
        .shown_records = shown_records(invocation),
        .time_base = since_first      ? TIME_SINCE_FIRST
                     : since_previous ? TIME_SINCE_PREVIOUS
                                      : TIME_AS_RECORDED,
        .nanoseconds = invocation_option(invocation, "ns"),
        .hide_call_graphs = invocation_option(invocation, "hide-call-graph"),
        .full_source_paths = invocation_option(invocation, "full-source-path"),
    };
    if (!choose_fields(invocation, &options, &error))
        return invocation_misused(invocation, "%s", error.message);
    invocation_take_names(invocation, "dsos", &options.binaries);
    invocation_take_names(invocation, "symbols", &options.functions);

    /* Progress would tear the lines on a terminal, or in the pager behind a pipe. */
    if (invocation_writes_standard_output(invocation) &&
        (isatty(STDOUT_FILENO) || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0))
        invocation->resolving.with_progress = false;
    invocation->resolving.with_pauses = true;
    invocation->resolving.with_renewals = true;
    invocation->resolving.with_records = options.shown_records;

    const enum exit_status status = invocation_stream(invocation, false, print_all, &options);
    array_deinit(&options.binaries.names);
    array_deinit(&options.functions.names);
    return status;
}

static const struct command_option own_options[] = {
    {"fields", 'F', "LIST",
     "print these fields, or add (+pid) and remove (-period) some: comm, pid, tid, cpu, misc, time, period, "
     "event, trace, addr, weight, ip, sym, symoff, dso, dsoff, srcline, end, via, tod, uregs, brstack, insn; "
     "after hw:, sw:, trace:, raw: or break:, for that type of event"},
    {"symbols", 'S', "LIST", "only samples in these functions"},
    {"dsos", 'd', "LIST", "only samples in these binaries"},
    {"header", 0, NULL, "start with comments on the recorded machine, command and events"},
    {"header-only", 0, NULL, "print only those comments"},
    {"show-info", 'I', NULL, "add processors, memory nodes and caches to them"},
    {"show-mmap-events", 0, NULL, "print each new mapping among the samples"},
    {"show-task-events", 0, NULL, "likewise each fork, exit and new name"},
    {"show-switch-events", 0, NULL, "likewise each context switch"},
    {"show-lost-events", 0, NULL, "likewise each loss of records"},
    {"per-event-dump", 0, NULL, "write each event's samples to RECORDING.EVENT.dump"},
    {"no-itrace", 0, NULL, NULL},
    {"ns", 0, NULL, "print times to the nanosecond"},
    {"reltime", 0, NULL, "count times from the first sample"},
    {"deltatime", 0, NULL, "count each time from the sample before"},
    {"hide-call-graph", 'G', NULL, "print only the sampled function"},
    {"full-source-path", 0, NULL, "print source files with their folders"},
    {0},
};

static const struct declined_option declined_options[] = {
    {"dump-raw-trace", 'D',
     "the --show-*-events options print records, and 'unspool report --stats' counts them"},
    {"verbose", 'v',
     "'unspool doctor' tells which files were used and why stacks end; -F +via, what gave a frame"},
    {"script", 's', "no language is built in; pipe this command or 'unspool folded' into your script"},
    {"itrace", 0, "instruction traces are not decoded; 'perf inject --itrace' turns them into samples"},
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
    .declined = declined_options,
    .run = run,
};
