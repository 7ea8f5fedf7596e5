#include "record/sampling_options.h"

#include "record/events/syntax.h"
#include "record/system/numbers.h"

#include <linux/perf_event.h>
#include <strings.h>
#include <time.h>

enum {
    MAX_REALTIME_PRIORITY = 99,
};

#define FLAG(name) offsetof(struct sampling_options, name)

static const struct {
    const char *name;
    size_t offset;
} flags[] = {
    {"all-user", FLAG(all_user)},
    {"all-kernel", FLAG(all_kernel)},
    {"user-callchains", FLAG(only_user_chains)},
    {"kernel-callchains", FLAG(only_kernel_chains)},
    {"no-inherit", FLAG(no_inherit)},
    {"per-thread", FLAG(no_inherit)}, /* perf's buffers for each thread would not show in a recording */
    {"stat", FLAG(counts_threads)},
    {"namespaces", FLAG(tracks_namespaces)},
    {"strict-freq", FLAG(has_strict_frequency)},
    {"verbose", FLAG(is_verbose)},
};

/* Those without bits ask for what the recorder always does. */
static const struct {
    const char *name;
    uint64_t bits;
} fields[] = {
    {"sample-cpu", PERF_SAMPLE_CPU},
    {"sample-identifier", PERF_SAMPLE_IDENTIFIER},
    {"period", PERF_SAMPLE_PERIOD},
    {"data", PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC},
    {"raw-samples", PERF_SAMPLE_RAW | PERF_SAMPLE_CPU},
    {"all-cgroups", PERF_SAMPLE_CGROUP},
    {"timestamp", 0},
    {"buildid-mmap", 0},
    {"no-bpf-event", 0},
};

static bool parse_clock(const char *text, struct sampling_options *options)
{
    static const struct {
        const char *name, *short_name;
        int number;
    } clocks[] = {
        {"monotonic", "mono", CLOCK_MONOTONIC},
        {"monotonic_raw", "raw", CLOCK_MONOTONIC_RAW},
        {"realtime", "real", CLOCK_REALTIME},
        {"boottime", "boot", CLOCK_BOOTTIME},
        {"tai", "tai", CLOCK_TAI},
    };
    uint64_t number;
    const bool is_number = parse_integer(span_of_string(text), &number);
    text += strncasecmp(text, "CLOCK_", strlen("CLOCK_")) == 0 ? strlen("CLOCK_") : 0;
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        if (is_number
                ? number == (uint64_t)clocks[i].number
                : strcasecmp(text, clocks[i].name) == 0 || strcasecmp(text, clocks[i].short_name) == 0) {
            options->clock = clocks[i].number;
            options->has_clock = true;
            return true;
        }
    }
    return false;
}

/* "500", "10-20,30-40", or "-1" for not until --control says so. */
static bool parse_delay(struct span text, struct sampling_options *options)
{
    options->windows.count = 0;
    struct sampling_window window = {NEVER, NEVER};
    if (span_is(text, "-1") || (parse_integer(text, &window.start) && window.start <= INT32_MAX)) {
        if (window.start)
            array_push(&options->windows, window);
        return true;
    }
    uint64_t earliest = 0;
    do {
        if (!take_decimal(&text, &window.start) || !take_prefix(&text, "-") ||
            !take_decimal(&text, &window.end) || window.start < earliest || window.end <= window.start ||
            window.end > INT32_MAX)
            return false;
        array_push(&options->windows, window);
        earliest = window.end;
    } while (take_prefix(&text, ","));
    return !text.size;
}

static enum option_result expect(bool is_valid, const char *expected, const struct command_option *option,
                                 const char *argument, struct error *error)
{
    return is_valid || fail(error, "--%s takes %s, not '%s'", option->name, expected, argument)
               ? OPTION_APPLIED
               : OPTION_INVALID;
}

static enum option_result qualify_request(struct sampling_options *options,
                                          const struct command_option *option, const char *argument,
                                          struct error *error)
{
    if (!options->requests.count) {
        fail(error, "--%s must follow the -e of a tracepoint", option->name);
        return OPTION_INVALID;
    }
    struct event_request *request = &options->requests.items[options->requests.count - 1];
    if (!option->argument) {
        request->excludes_recorder = true;
        return OPTION_APPLIED;
    }
    const bool is_first = !request->filter;
    request->filter = argument;
    return expect(is_first && *argument, "one expression for each -e, with && to join several", option,
                  argument, error);
}

static bool apply_without_check(struct sampling_options *options, struct span name, const char *argument)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (span_is(name, flags[i].name)) {
            *(bool *)((char *)options + flags[i].offset) = true;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (span_is(name, fields[i].name)) {
            options->fields |= fields[i].bits;
            return true;
        }
    }
    if (span_is(name, "event"))
        array_push(&options->requests, (struct event_request){.list = argument});
    else if (span_is(name, "user-regs"))
        options->registers = argument;
    else
        return false;
    return true;
}

enum option_result sampling_options_apply(struct sampling_options *options,
                                          const struct command_option *option, const char *argument,
                                          struct error *error)
{
    const struct span name = span_of_string(option->name);
    struct span text = span_of_string(argument);
    uint64_t number = 0;
    const bool is_number = parse_integer(text, &number);
    if (apply_without_check(options, name, argument))
        return OPTION_APPLIED;
    if (span_is(name, "filter") || span_is(name, "exclude-perf"))
        return qualify_request(options, option, argument, error);
    if (span_is(name, "clockid"))
        return expect(parse_clock(argument, options), "monotonic, monotonic_raw, realtime, boottime or tai",
                      option, argument, error);
    if (span_is(name, "delay"))
        return expect(parse_delay(text, options), "milliseconds, ranges of them such as 10-20,30-40, or -1",
                      option, argument, error);
    if (span_is(name, "control")) {
        options->control = argument;
        return expect((take_prefix(&text, "fifo:") || take_prefix(&text, "fd:")) && text.size,
                      "fifo:PATH[,PATH] or fd:N[,N]", option, argument, error);
    }
    if (span_is(name, "realtime")) {
        options->realtime_priority = (int)(number & INT32_MAX);
        return expect(is_number && number <= MAX_REALTIME_PRIORITY, "a priority up to 99", option, argument,
                      error);
    }
    /* Writing never holds up the draining of the rings, and /proc is always read to its end. */
    if (span_is(name, "aio") || span_is(name, "proc-map-timeout"))
        return expect(is_number || (!text.size && option_argument_is_optional(option)), "a number", option,
                      argument, error);
    return OPTION_NOT_MINE;
}

static bool choose_requested(const struct event_request *request, event_choices *events, struct error *error)
{
    const size_t first = events->count;
    if (!events_parse(request->list, events, error))
        return false;
    bool is_qualified = !request->filter && !request->excludes_recorder;
    for (size_t i = first; i < events->count; i++) {
        if (events->items[i].type != PERF_TYPE_TRACEPOINT)
            continue;
        events->items[i].filter = request->filter;
        events->items[i].excludes_recorder = request->excludes_recorder;
        is_qualified = true;
    }
    return is_qualified || fail(error, "--%s must follow the -e of a tracepoint",
                                request->filter ? "filter" : "exclude-perf");
}

bool sampling_options_choose(const struct sampling_options *options, event_choices *events,
                             struct error *error)
{
    if (options->all_user && options->all_kernel)
        return fail(error, "give either --all-user or --all-kernel, not both");
    if (options->only_user_chains && options->only_kernel_chains)
        return fail(error, "give either --user-callchains or --kernel-callchains, not both");
    array_for_each (request, &options->requests)
        if (!choose_requested(request, events, error))
            return false;
    if (!events->count && !events_parse("cycles", events, error))
        return false;
    array_for_each (event, events) {
        if (options->all_user || options->all_kernel) {
            event->modifiers.user = options->all_user;
            event->modifiers.kernel = options->all_kernel;
        }
    }
    return true;
}

void sampling_options_deinit(struct sampling_options *options)
{
    array_deinit(&options->requests);
    array_deinit(&options->windows);
}
