#include "cli/options.h"

#include "cli/default_input.h"
#include "cli/option_groups.h"
#include "usage/parser.h"

#include <unistd.h>

enum {
    MAX_JOBS = 1024,
};

/* Where the options' values go. */
struct settings {
    struct invocation *invocation;
    struct parsed_extras *extras;
    struct error *error;
};

static bool equals(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool set_ids(struct settings *settings, const char *name, const char *list)
{
    struct sample_filter *filter = &settings->invocation->resolving.filter;
    for (const char *item; (item = list_take(&list, ", ", &settings->invocation->strings));) {
        struct id_range range;
        if (!parse_id_range(item, &range))
            return fail(settings->error, "--%s takes numbers and ranges such as 1,4-7, not '%s'", name, item);
        if (equals(name, "pid"))
            array_push(&filter->pids, range);
        else if (equals(name, "tid"))
            array_push(&filter->tids, range);
        else
            array_push(&filter->cpus, range);
    }
    return true;
}

static bool set_times(struct settings *settings, const char *list)
{
    const bool in_percent = strchr(list, '%');
    for (const char *item;
         (item = list_take(&list, in_percent ? ", " : " ", &settings->invocation->strings));) {
        struct time_range range;
        struct time_share share;
        if (in_percent && parse_time_share(item, &share))
            array_push(&settings->invocation->time_shares, share);
        else if (!in_percent && parse_time_range(item, &range))
            array_push(&settings->invocation->resolving.filter.times, range);
        else
            return fail(settings->error,
                        "--time takes +START,+STOP or START,STOP in seconds, 0%%-10%% or 10%%/2, not '%s'",
                        item);
    }
    return true;
}

static bool set_filter(struct settings *settings, const char *name, const char *value)
{
    struct sample_filter *filter = &settings->invocation->resolving.filter;
    if (!value[strspn(value, ", ")])
        return fail(settings->error, "--%s names nothing: '%s'", name, value);
    if (equals(name, "time"))
        return set_times(settings, value);
    if (equals(name, "event")) {
        for (const char *event; (event = list_take_event(&value, &settings->invocation->strings));)
            array_push(&filter->events, event);
    } else if (equals(name, "comm") || equals(name, "comms")) {
        for (const char *comm; (comm = list_take(&value, ",", &settings->invocation->strings));)
            array_push(&filter->comms, comm);
    } else {
        return set_ids(settings, name, value);
    }
    return true;
}

static bool set_count(struct settings *settings, const char *name, const char *value, uint32_t most,
                      uint32_t *count)
{
    uint64_t number;
    if (!parse_number(value, 1, most, &number))
        return fail(settings->error, "--%s takes a number from 1 to %u, not '%s'", name, most, value);
    *count = (uint32_t)number;
    return true;
}

static bool set_recording(struct settings *settings, const char *path)
{
    struct invocation *invocation = settings->invocation;
    if (invocation->inputs.count && !(invocation->command->groups & OPTIONS_SEVERAL))
        return fail(settings->error, "one recording at a time: got '%s' and '%s'",
                    invocation->inputs.items[0], path);
    for (size_t i = 0; equals(path, "-") && i < invocation->inputs.count; i++) {
        if (equals(invocation->inputs.items[i], "-"))
            return fail(settings->error, "standard input can be read only once");
    }
    array_push(&invocation->inputs, path);
    return true;
}

static bool set_input(struct settings *settings, const char *name, const char *value)
{
    struct resolver_options *resolving = &settings->invocation->resolving;
    if (equals(name, "input"))
        return set_recording(settings, value);
    if (equals(name, "max-stack"))
        return set_count(settings, name, value, INT32_MAX, &resolving->max_stack);
    if (equals(name, "jobs") && value[0] == '-' && equals(settings->invocation->command->name, "inject"))
        return fail(settings->error,
                    "perf's -j is not taken: it is --jobs here, and 'unspool inject' reads jitdumps itself");
    if (equals(name, "jobs"))
        return set_count(settings, name, value, MAX_JOBS, &resolving->jobs);
    if (equals(name, "arch")) {
        resolving->arch = arch_from_name(value);
        return resolving->arch != ARCH_UNKNOWN ||
               fail(settings->error, "--arch takes x86-64, arm64, arm, riscv64 or i386, not '%s'", value);
    }
    if (equals(name, "sysroot") || equals(name, "symfs"))
        array_push(&settings->extras->sysroots, value);
    else if (equals(name, "debug-dir"))
        array_push(&settings->extras->debug_dirs, value);
    else if (equals(name, "buildid-dir"))
        resolving->search.buildid_dir = value;
    else if (equals(name, "kallsyms"))
        resolving->search.kallsyms = value;
    else if (equals(name, "vmlinux"))
        resolving->search.vmlinux = value;
    else if (equals(name, "jit-dir"))
        resolving->search.jit_dir = value;
    else if (equals(name, "stitch"))
        resolving->stitch = true;
    else if (equals(name, "quiet"))
        settings->invocation->quiet = true;
    return true;
}

static void set_names(struct symbol_options *names, const char *name)
{
    if (equals(name, "lines"))
        names->lines = true;
    else if (strstr(name, "inline"))
        names->inline_frames = equals(name, "inline");
    else
        names->demangle = equals(name, "demangle");
}

static bool set_weight(struct settings *settings, const char *value)
{
    static const struct {
        const char *name;
        enum waits_wanted waits;
    } weights[] = {
        [WEIGHT_PERIOD] = {"period", WAITS_NONE},
        [WEIGHT_SAMPLES] = {"samples", WAITS_NONE},
        [WEIGHT_OFF_CPU] = {"off-cpu", WAITS_ONLY},
        [WEIGHT_WALL] = {"wall", WAITS_AND_RUNNING},
    };
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        if (equals(value, weights[i].name)) {
            settings->invocation->weight = (enum weight)i;
            settings->invocation->resolving.waits = weights[i].waits;
            return true;
        }
    }
    return fail(settings->error, "--weight takes period, samples, off-cpu or wall, not '%s'", value);
}

static bool set_option(struct settings *settings, unsigned group, const char *name, const char *value)
{
    struct invocation *invocation = settings->invocation;
    switch (group) {
    case OPTIONS_INPUT:
        return set_input(settings, name, value);
    case OPTIONS_FILTER:
        return set_filter(settings, name, value);
    case OPTIONS_NAMES:
        set_names(&invocation->names, name);
        return true;
    case OPTIONS_WEIGHT:
        return set_weight(settings, value);
    case OPTIONS_SEVERAL:
        invocation->split = equals(value, "host") ? SPLIT_BY_HOST : SPLIT_BY_RECORDING;
        return equals(value, "host") || equals(value, "recording") ||
               fail(settings->error, "--split takes recording or host, not '%s'", value);
    case OPTIONS_OUTPUT:
        invocation->output = value;
        return true;
    default:
        settings->extras->wants_help |= equals(name, "help");
        array_push(&invocation->given, (struct given_option){name, value});
        return true;
    }
}

/* Whether `word` is among those of the option's "[a|b|c]". */
static bool is_choice(const struct command_option *option, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = option->argument; (at = strpbrk(at, "[|"));)
        if (strncmp(++at, word, length) == 0 && strcspn(at, "|]") == length)
            return true;
    return false;
}

/* Where operands are recordings, a word that names no file can only be meant for the option. */
static bool is_choice_or_no_file(const struct command_option *option, const char *word)
{
    return word[0] != '-' && (is_choice(option, word) || access(word, F_OK) != 0);
}

static bool take_option(struct settings *settings, const struct parsed *parsed)
{
    if (parsed->value && !*parsed->value)
        return option_fail_without_argument(parsed->option, settings->error);
    return set_option(settings, parsed->group, parsed->option->name, parsed->value ? parsed->value : "");
}

static bool take_operand(struct settings *settings, const char *word)
{
    struct invocation *invocation = settings->invocation;
    if (invocation->command->take_operands)
        return set_option(settings, 0, "", word);
    if (invocation->command->groups & OPTIONS_INPUT)
        return set_recording(settings, word);
    if (invocation->operand)
        return fail(settings->error, "unexpected argument '%s'", word);
    invocation->operand = word;
    return true;
}

bool options_parse(char **arguments, struct invocation *invocation, struct parsed_extras *extras,
                   struct error *error)
{
    const struct command *command = invocation->command;
    struct option_parser parser = {
        .table = command_options(command),
        .declined = command->declined,
        .words = arguments,
        .is_argument = command->operands == OPERANDS_RECORDINGS ? is_choice_or_no_file : is_choice};
    struct settings settings = {invocation, extras, error};
    invocation->names = (struct symbol_options){.inline_frames = true, .demangle = true};
    bool ok = true;
    while (ok && !extras->wants_help) {
        struct parsed parsed;
        const enum parsed_kind kind = option_parser_next(&parser, &parsed, error);
        if (kind == PARSED_END)
            break;
        parser.has_only_operands |= kind == PARSED_OPERAND && command->operands == OPERANDS_PROGRAM;
        ok = kind == PARSED_OPERAND ? take_operand(&settings, parsed.value)
                                    : kind == PARSED_OPTION && take_option(&settings, &parsed);
    }
    if (ok && invocation->resolving.waits && invocation->resolving.filter.events.count)
        ok = fail(error, "--weight off-cpu and wall choose their own events: leave out --event");
    if (ok && !extras->wants_help && command->take_operands)
        ok = command->take_operands(invocation, error);
    if (!invocation->inputs.count)
        array_push(&invocation->inputs, ok && !extras->wants_help && command->groups & OPTIONS_INPUT
                                            ? default_input_choose(invocation->quiet)
                                            : "perf.data");
    invocation->resolving.input = invocation->inputs.items[0];
    invocation->resolving.search.sysroots = extras->sysroots.items;
    invocation->resolving.search.sysroot_count = extras->sysroots.count;
    invocation->resolving.search.debug_dirs = extras->debug_dirs.items;
    invocation->resolving.search.debug_dir_count = extras->debug_dirs.count;
    return ok;
}
