#include "cli/report_layout.h"
#include "cli/watching.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_DELAY 1.0
#define DEFAULT_WINDOW 10.0
#define LEAST_SECONDS 0.1
#define MOST_SECONDS 3600.0

enum {
    DEFAULT_PLAIN_ENTRIES = 20,
    MAX_INTERVALS = 1000,
};

struct words {
    ARRAY(char *) list;
};

/* These go to the recorder as they are. The first ones say what to record. */
static const char *const targets[] = {"pid", "tid", "all-cpus", "cpu"};
static const char *const settings[] = {"ssh", "event", "freq", "count", "call-graph", "mmap-pages"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count && strcmp(name, names[count - 1]) != 0)
        count--;
    return count;
}

static bool is_target(const char *name)
{
    return !*name || is_among(name, targets, COUNT_OF(targets));
}

static bool is_for_recorder(const char *name)
{
    return is_target(name) || is_among(name, settings, COUNT_OF(settings));
}

static bool take_operands(struct invocation *invocation, struct error *error)
{
    bool has_target = false;
    array_for_each (given, &invocation->given) {
        has_target |= is_target(given->name);
        if (invocation->inputs.count && is_for_recorder(given->name))
            return fail(error, "-i names a stream that another program records: leave out %s%s",
                        *given->name ? "--" : "the command", given->name);
    }
    if (invocation->resolving.stitch)
        return fail(error, "--stitch reads a recording twice, which top cannot");
    if (!has_target && !invocation->inputs.count)
        return fail(error, "nothing to watch: give a command, -p, or -a for the whole machine");
    if (has_target)
        array_push(&invocation->inputs, "/dev/null"); /* until the recorder has started */
    return true;
}

static bool parse_seconds(const struct invocation *invocation, const char *option, double *seconds,
                          struct error *error)
{
    const char *text = invocation_option(invocation, option);
    char *end = NULL;
    if (text)
        *seconds = strtod(text, &end);
    return !text || (!*end && *seconds >= LEAST_SECONDS && *seconds <= MOST_SECONDS) ||
           fail(error, "--%s takes seconds from %g to %g, not '%s'", option, LEAST_SECONDS, MOST_SECONDS,
                text);
}

static bool parse_times(const struct invocation *invocation, struct watch_plan *plan, struct error *error)
{
    double delay = DEFAULT_DELAY, window = DEFAULT_WINDOW;
    if (!parse_seconds(invocation, "delay", &delay, error) ||
        !parse_seconds(invocation, "window", &window, error))
        return false;
    plan->interval = (uint64_t)(delay * 1000 + 0.5);
    plan->intervals =
        invocation_option(invocation, "zero") ? 1 : MAX((size_t)(window / delay + 0.5), (size_t)1);
    return plan->intervals <= MAX_INTERVALS ||
           fail(error, "--window may be at most %d times --delay", MAX_INTERVALS);
}

static bool parse_tables(const struct invocation *invocation, struct report_options *printed,
                         struct report_options *browsed, struct error *error)
{
    const char *entries = invocation_option(invocation, "entries");
    uint64_t most = DEFAULT_PLAIN_ENTRIES;
    if (entries && !parse_number(entries, 1, INT32_MAX, &most))
        return fail(error, "--entries takes a number above 0, not '%s'", entries);
    *browsed = *printed;
    browsed->graph = printed->by_children ? GRAPH_DOWNWARDS : GRAPH_UPWARDS;
    browsed->graph_limit = printed->row_limit;
    browsed->most_rows = entries ? (size_t)most : SIZE_MAX;
    printed->graph = invocation_option(invocation, "graphs") ? browsed->graph : GRAPH_NONE;
    printed->most_rows = (size_t)most;
    if (report_needs_places(printed) || report_has_key(printed, KEY_TIME) ||
        report_has_key(printed, KEY_CGROUP) || report_has_key(printed, KEY_RECORDING))
        return fail(error, "symoff, time, cgroup and recording are keys of 'unspool report' alone");
    return true;
}

static void add_word(struct invocation *invocation, struct words *words, const char *word)
{
    array_push(&words->list, arena_copy(&invocation->strings, word, strlen(word)));
}

/* `subject` gets the words that say what is recorded. */
static void list_recorder_arguments(struct invocation *invocation, const struct report_options *options,
                                    struct words *words, struct buffer *subject)
{
    add_word(invocation, words, "--output=-");
    add_word(invocation, words, "--quiet");
    /* A board's binaries come through the cache. */
    add_word(invocation, words,
             invocation_option(invocation, "ssh") ? "--buildid-cache" : "--compression-level=0");
    if (report_has_key(options, KEY_CPU))
        add_word(invocation, words, "--sample-cpu");
    bool is_in_command = false;
    array_for_each (given, &invocation->given) {
        if (!is_for_recorder(given->name))
            continue;
        if (!*given->name && !is_in_command)
            add_word(invocation, words, "--");
        is_in_command = !*given->name;
        char *word = is_in_command ? copy_string(given->argument)
                                   : format_string("--%s%s%s", given->name, *given->argument ? "=" : "",
                                                   given->argument);
        add_word(invocation, words, word);
        if (is_target(given->name) || strcmp(given->name, "ssh") == 0)
            buffer_printf(subject, "%s%s", subject->size ? " " : "", word);
        free(word);
    }
    array_push(&words->list, NULL);
}

/* Makes it standard input. */
static bool open_stream(const char *path, struct error *error)
{
    const bool is_standard = strcmp(path, "-") == 0;
    const int descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return fail_errno(error, "cannot open %s", path);
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return fail(error, "%s is not a pipe: 'unspool report --tui' browses a recording",
                    is_standard ? "standard input" : path);
    dup2(descriptor, STDIN_FILENO);
    return true;
}

static enum exit_status watch(struct invocation *invocation, struct watch_plan *plan)
{
    const char *path = invocation->inputs.items[0];
    struct words words = {0};
    struct buffer subject = {0};
    struct error error;
    list_recorder_arguments(invocation, plan->printed, &words, &subject);
    plan->recorder_arguments = subject.size ? words.list.items : NULL;
    plan->subject = subject.size ? buffer_string(&subject) : strcmp(path, "-") == 0 ? "standard input" : path;
    plan->asks_at_terminal = invocation_option(invocation, "ssh");
    invocation->resolving.input = "-";
    /* It may take its keys from standard input, which the stream is about to replace. */
    struct screen *screen =
        invocation_option(invocation, "stdio") ? NULL : screen_open(&plan->printed->style, &error);
    if (!screen)
        plan->browsed = NULL;
    enum exit_status status;
    if (plan->recorder_arguments || open_stream(path, &error)) {
        status = (enum exit_status)watching_run(invocation, plan, screen);
    } else {
        screen_close(screen);
        status = invocation_failed(invocation, &error);
    }
    buffer_deinit(&subject);
    array_deinit(&words.list);
    return status;
}

static enum exit_status run(struct invocation *invocation)
{
    struct report_layout layout;
    struct report_options browsed;
    struct watch_plan plan = {.printed = &layout.options, .browsed = &browsed};
    struct error error;
    const bool is_sound = report_layout_parse(invocation, isatty(STDOUT_FILENO), &layout, &error) &&
                          parse_times(invocation, &plan, &error) &&
                          parse_tables(invocation, &layout.options, &browsed, &error);
    const enum exit_status status =
        is_sound ? watch(invocation, &plan) : invocation_misused(invocation, "%s", error.message);
    report_layout_deinit(&layout);
    return status;
}

static const struct command_option own_options[] = {
    {"pid", 'p', "PID,...", "watch running processes"},
    {"tid", 't', "TID,...", "watch running threads"},
    {"all-cpus", 'a', NULL, "watch the whole machine"},
    {"cpu", 'C', "LIST", "watch these processors, such as 0,2-3"},
    {"ssh", 0, "HOST", "on that machine, as 'unspool record --ssh' does"},
    {"event", 'e', "EVENT,...", "what to sample (default: cycles)"},
    {"freq", 'F', "N", "samples per second (default: 999)"},
    {"count", 'c', "N", "sample once in N events instead"},
    {"call-graph", 0, "MODE[,SIZE]", "unwind, dwarf, dwarf+fp or fp (default: unwind)"},
    {"mmap-pages", 'm', "N", "each ring buffer's pages, or a size such as 4M"},
    {"delay", 'd', "SECONDS", "the time between tables (default: 1)"},
    {"window", 0, "SECONDS", "the time that a table covers (default: 10)"},
    {"zero", 'z', NULL, "cover only the time since the last table"},
    {"stdio", 0, NULL, "print tables, even on a terminal"},
    {"entries", 'E', "N", "the most rows (default: 20 when printed)"},
    {"graphs", 'g', NULL, "print the call graphs too"},
    {"sort", 's', "KEYS",
     "what makes a row: any of sym, srcline, srcfile, dso, comm, pid, tgid, tid, cpu, host, parent (default: "
     "comm,dso,sym)"},
    {"fields", 0, "LIST", "the columns, as for 'unspool report'"},
    {"children", 0, NULL, "order the rows by children, and show what each function calls"},
    {"no-children", 0, NULL, "list only functions with samples of their own"},
    {"percent-limit", 0, "PERCENT", "leave out rows and branches below PERCENT"},
    {"dsos", 0, "LIST", "list only what is in these binaries"},
    {"symbols", 0, "LIST", "list only these functions"},
    {"hide_kernel_symbols", 'K', NULL, "leave out the samples in the kernel"},
    {"hide_user_symbols", 'U', NULL, "leave out the samples in user space"},
    {"show-nr-samples", 'n', NULL, "add a column with each row's own samples"},
    {"full-names", 0, NULL, "keep template arguments and parameters"},
    {"color", 0, "[auto|always|never]",
     "when to use colour; auto means on a terminal, unless NO_COLOR is set"},
    {"tui", 0, NULL, NULL},
    {0},
};

static const struct declined_option declined_options[] = {
    {"uid", 'u', "use -p \"$(pgrep -d, -u USER)\""},
    {"cgroup", 'G', "give the group's processes to -p"},
    {"comms", 0, "use -p \"$(pgrep -d, NAME)\", or the key t"},
    {"hierarchy", 'H', "use --sort comm or --sort dso, or 'unspool report --hierarchy' on a recording"},
    {"branch-any", 'b', "unspool reads no branch profiles; use perf for those"},
    {0},
};

const struct command command_top = {
    .name = "top",
    .rank = 11,
    .summary = "show the hottest functions live",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...] | -p PID | -a",
    .description =
        "Records, and shows the hottest functions of the last seconds. Enter opens a function's callers, ? "
        "lists the keys, and q quits, which also ends the command. Without a terminal it prints a table "
        "after each delay. No file is written.\n\n"
        "With -i it shows a stream that another program records.",
    .examples = "# A running server\n"
                "unspool top -p $(pidof server)\n"
                "# A command\n"
                "unspool top ./app --threads 4\n"
                "# All of a board\n"
                "unspool top --ssh board -a\n"
                "# A table for each minute, into a log\n"
                "unspool top -p 412 -d 60 -z > hot.log",
    .groups = OPTIONS_INPUT | OPTIONS_NAMES,
    .options = own_options,
    .declined = declined_options,
    .operands = OPERANDS_PROGRAM,
    .take_operands = take_operands,
    .run = run,
};
