#include "cli/options.h"

#include "cli/suggestion.h"

#include <unistd.h>

enum {
    MAX_JOBS = 1024,
};

static const struct command_option output_options[] = {
    {"output", 'o', "FILE", "write to FILE; - is standard output"},
    {0},
};

static const struct command_option weight_options[] = {
    {"weight", 0, "period|samples", "weigh each sample by its period (the default), or as one"},
    {0},
};

static const struct command_option name_options[] = {
    {"no-inline", 0, NULL, "leave out the frames of inlined functions"},
    {"inline", 0, NULL, NULL},
    {"lines", 0, NULL, "give each frame its source file and line"},
    {"no-demangle", 0, NULL, "keep C++ and Rust names as the linker has them"},
    {"demangle", 0, NULL, NULL},
    {0},
};

static const struct command_option filter_options[] = {
    {"event", 'e', "LIST", "only these events, with or without their modifiers"},
    {"pid", 0, "LIST", "only these processes, such as 412,500-520"},
    {"tid", 0, "LIST", "only these threads"},
    {"comm", 'c', "LIST", "only threads of these names"},
    {"comms", 0, "LIST", NULL},
    {"cpu", 'C', "LIST", "only these processors, such as 0,2-3"},
    {"time", 0, "RANGES", "only these times: START,STOP in seconds, 0%-10%, or 10%/2 for the second tenth"},
    {0},
};

static const struct command_option input_options[] = {
    {"input", 'i', "FILE", "the recording or archive (default: perf.data); - is standard input"},
    {"sysroot", 0, "DIR", "a copy of the recorded machine's files; also spelled --symfs"},
    {"symfs", 0, "DIR", NULL},
    {"debug-dir", 0, "DIR", "search DIR for binaries and debug files, whatever their names; may be repeated"},
    {"buildid-dir", 0, "DIR", "perf's build-id cache (default: ~/.debug)"},
    {"kallsyms", 0, "FILE", "the recorded kernel's /proc/kallsyms or System.map"},
    {"vmlinux", 'k', "FILE", "the recorded kernel's image, with symbols"},
    {"jit-dir", 0, "DIR", "where perf-PID.map and jit-PID.dump files are"},
    {"arch", 0, "x86-64|arm64|arm", "the recorded kernel's architecture, if the recording does not tell"},
    {"max-stack", 0, "N", "stop each stack after N frames"},
    {"stitch", 0, NULL, "complete stacks that outgrew their snapshot, from other samples"},
    {"jobs", 'j', "N", "use N threads (default: to suit the machine)"},
    {"force", 'f', NULL, NULL},
    {"quiet", 'q', NULL, "print no progress, warnings or closing line"},
    {0},
};

static const struct command_option general_options[] = {
    {"help", 'h', NULL, "show this help"},
    {0},
};

static const struct {
    const char *title;
    unsigned group;
    const struct command_option *options; /* null for the command's own */
} sections[] = {
    {"Options", 0, NULL},
    {"Options", OPTIONS_OUTPUT, output_options},
    {"Options", OPTIONS_WEIGHT, weight_options},
    {"Options", OPTIONS_NAMES, name_options},
    {"Options", 0, general_options},
    {"Choosing samples", OPTIONS_FILTER, filter_options},
    {"Reading the recording", OPTIONS_INPUT, input_options},
};

static bool next_option(struct option_walk *walk)
{
    if (walk->option)
        walk->option++;
    while (!walk->option || !walk->option->name) {
        if (walk->next_section == COUNT_OF(sections))
            return false;
        const size_t section = walk->next_section++;
        walk->title = sections[section].title;
        walk->group = sections[section].group;
        if (!walk->group || walk->group & walk->command->groups)
            walk->option = sections[section].options ? sections[section].options : walk->command->options;
    }
    return true;
}

bool options_next_listed(struct option_walk *walk)
{
    const char *title = walk->title;
    while (next_option(walk)) {
        walk->starts_title = !title || strcmp(title, walk->title) != 0;
        if (walk->option->help)
            return true;
    }
    return false;
}

struct parser {
    char **arguments; /* those that are left */
    struct invocation *invocation;
    struct parsed_extras *extras;
    struct error *error;
};

static bool equals(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool set_ids(struct parser *parser, const char *name, const char *list)
{
    struct sample_filter *filter = &parser->invocation->resolving.filter;
    for (const char *item; (item = list_take(&list, ", ", &parser->invocation->strings));) {
        struct id_range range;
        if (!parse_id_range(item, &range))
            return fail(parser->error, "--%s takes numbers and ranges such as 1,4-7, not '%s'", name, item);
        if (equals(name, "pid"))
            array_push(&filter->pids, range);
        else if (equals(name, "tid"))
            array_push(&filter->tids, range);
        else
            array_push(&filter->cpus, range);
    }
    return true;
}

static bool set_times(struct parser *parser, const char *list)
{
    const bool in_percent = strchr(list, '%');
    for (const char *item;
         (item = list_take(&list, in_percent ? ", " : " ", &parser->invocation->strings));) {
        struct time_range range;
        struct time_share share;
        if (in_percent && parse_time_share(item, &share))
            array_push(&parser->extras->time_shares, share);
        else if (!in_percent && parse_time_range(item, &range))
            array_push(&parser->invocation->resolving.filter.times, range);
        else
            return fail(parser->error, "--time takes START,STOP in seconds, 0%%-10%% or 10%%/2, not '%s'",
                        item);
    }
    return true;
}

static bool set_filter(struct parser *parser, const char *name, const char *value)
{
    struct sample_filter *filter = &parser->invocation->resolving.filter;
    if (!value[strspn(value, ", ")])
        return fail(parser->error, "--%s names nothing: '%s'", name, value);
    if (equals(name, "time"))
        return set_times(parser, value);
    if (equals(name, "event")) {
        for (const char *event; (event = list_take_event(&value, &parser->invocation->strings));)
            array_push(&filter->events, event);
    } else if (equals(name, "comm") || equals(name, "comms")) {
        for (const char *comm; (comm = list_take(&value, ",", &parser->invocation->strings));)
            array_push(&filter->comms, comm);
    } else {
        return set_ids(parser, name, value);
    }
    return true;
}

static bool set_count(struct parser *parser, const char *name, const char *value, uint32_t most,
                      uint32_t *count)
{
    uint64_t number;
    if (!parse_number(value, 1, most, &number))
        return fail(parser->error, "--%s takes a number from 1 to %u, not '%s'", name, most, value);
    *count = (uint32_t)number;
    return true;
}

static bool set_recording(struct parser *parser, const char *path)
{
    struct resolver_options *resolving = &parser->invocation->resolving;
    if (resolving->input)
        return fail(parser->error, "one recording at a time: got '%s' and '%s'", resolving->input, path);
    resolving->input = path;
    return true;
}

static bool set_input(struct parser *parser, const char *name, const char *value)
{
    struct resolver_options *resolving = &parser->invocation->resolving;
    if (equals(name, "input"))
        return set_recording(parser, value);
    if (equals(name, "max-stack"))
        return set_count(parser, name, value, INT32_MAX, &resolving->max_stack);
    if (equals(name, "jobs"))
        return set_count(parser, name, value, MAX_JOBS, &resolving->jobs);
    if (equals(name, "arch")) {
        resolving->arch = arch_from_name(value);
        return resolving->arch != ARCH_UNKNOWN ||
               fail(parser->error, "--arch takes x86-64, arm64 or arm, not '%s'", value);
    }
    if (equals(name, "sysroot") || equals(name, "symfs"))
        resolving->search.sysroot = value;
    else if (equals(name, "debug-dir"))
        array_push(&parser->extras->debug_dirs, value);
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
        parser->invocation->quiet = true;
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

static bool set_option(struct parser *parser, unsigned group, const char *name, const char *value)
{
    struct invocation *invocation = parser->invocation;
    switch (group) {
    case OPTIONS_INPUT:
        return set_input(parser, name, value);
    case OPTIONS_FILTER:
        return set_filter(parser, name, value);
    case OPTIONS_NAMES:
        set_names(&invocation->names, name);
        return true;
    case OPTIONS_WEIGHT:
        invocation->weigh_samples = equals(value, "samples");
        return invocation->weigh_samples || equals(value, "period") ||
               fail(parser->error, "--weight takes period or samples, not '%s'", value);
    case OPTIONS_OUTPUT:
        invocation->output = value;
        return true;
    default:
        parser->extras->wants_help |= equals(name, "help");
        array_push(&invocation->given, (struct given_option){name, value});
        return true;
    }
}

/* By `name`, or by `letter` if that is null. */
static const struct command_option *find_option(struct parser *parser, const char *name, char letter,
                                                unsigned *group)
{
    struct suggestion suggestion = {.typed = name ? name : ""};
    for (struct option_walk walk = {.command = parser->invocation->command}; next_option(&walk);) {
        *group = walk.group;
        if (name ? equals(walk.option->name, name) : walk.option->letter == letter)
            return walk.option;
        suggestion_consider(&suggestion, walk.option->name);
    }
    if (!name)
        fail(parser->error, "unknown option -%c", letter);
    else if (suggestion.best)
        fail(parser->error, "unknown option --%s; did you mean --%s?", name, suggestion.best);
    else
        fail(parser->error, "unknown option --%s", name);
    return NULL;
}

/* An optional argument may be the next word, unless that is the recording. */
static bool is_argument(const struct command_option *option, const char *word)
{
    if (!word || word[0] == '-')
        return false;
    const size_t length = strlen(word);
    for (const char *at = option->argument; (at = strpbrk(at, "[|"));)
        if (strncmp(++at, word, length) == 0 && strcspn(at, "|]") == length)
            return true;
    return access(word, F_OK) != 0;
}

/* `attached` is what the option's own word held of its argument, or null. */
static bool take_option(struct parser *parser, const struct command_option *option, unsigned group,
                        const char *attached)
{
    if (!option->argument) {
        return attached ? fail(parser->error, "--%s takes no argument", option->name)
                        : set_option(parser, group, option->name, "");
    }
    const char *next = *parser->arguments;
    if (option_argument_is_optional(option) && !attached && !is_argument(option, next))
        return set_option(parser, group, option->name, "");
    const char *value = attached ? attached : next;
    if (!value || !*value)
        return fail(parser->error, "--%s needs an argument: %s", option->name, option->argument);
    parser->arguments += !attached;
    return set_option(parser, group, option->name, value);
}

static bool parse_long_option(struct parser *parser, const char *word)
{
    const size_t length = strcspn(word, "=");
    unsigned group;
    const struct command_option *option =
        find_option(parser, arena_copy(&parser->invocation->strings, word, length), 0, &group);
    return option && take_option(parser, option, group, word[length] ? word + length + 1 : NULL);
}

static bool parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        unsigned group;
        const struct command_option *option = find_option(parser, NULL, *letters, &group);
        if (option && option->argument)
            return take_option(parser, option, group, letters[1] ? letters + 1 : NULL);
        if (!option || !take_option(parser, option, group, NULL))
            return false;
    }
    return true;
}

static bool parse_operand(struct parser *parser, const char *word)
{
    struct invocation *invocation = parser->invocation;
    if (invocation->command->groups & OPTIONS_INPUT)
        return set_recording(parser, word);
    if (invocation->operand)
        return fail(parser->error, "unexpected argument '%s'", word);
    invocation->operand = word;
    return true;
}

bool options_parse(char **arguments, struct invocation *invocation, struct parsed_extras *extras,
                   struct error *error)
{
    struct parser parser = {arguments, invocation, extras, error};
    invocation->names = (struct symbol_options){.inline_frames = true, .demangle = true};
    bool ok = true, takes_options = true;
    while (ok && *parser.arguments && !extras->wants_help) {
        const char *word = *parser.arguments++;
        if (!takes_options || word[0] != '-' || !word[1])
            ok = parse_operand(&parser, word);
        else if (equals(word, "--"))
            takes_options = false;
        else
            ok = word[1] == '-' ? parse_long_option(&parser, word + 2) : parse_letters(&parser, word + 1);
    }
    if (!invocation->resolving.input)
        invocation->resolving.input = "perf.data";
    invocation->resolving.search.debug_dirs = extras->debug_dirs.items;
    invocation->resolving.search.debug_dir_count = extras->debug_dirs.count;
    return ok;
}
