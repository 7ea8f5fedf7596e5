#include "output/report/report.h"
#include "cli/counting.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <unistd.h>

#define DEFAULT_GRAPH_LIMIT 0.5

static const struct {
    const char *name;
    enum sort_key key;
} key_names[] = {
    {"comm", KEY_COMM},  {"pid", KEY_PID},
    {"tid", KEY_TID},    {"cpu", KEY_CPU},
    {"dso", KEY_DSO},    {"sym", KEY_SYM},
    {"symbol", KEY_SYM}, {"srcline", KEY_SRCLINE},
    {"host", KEY_HOST},  {"recording", KEY_RECORDING},
};

static void add_key(struct report_options *options, enum sort_key key)
{
    if (!report_has_key(options, key))
        options->keys[options->key_count++] = key;
}

static bool parse_keys(struct invocation *invocation, struct report_options *options, struct error *error)
{
    const char *list = invocation_option(invocation, "sort");
    if (!list)
        list = invocation->names.lines ? "comm,dso,srcline" : "comm,dso,sym";
    if (invocation->split)
        add_key(options, invocation->split == SPLIT_BY_HOST ? KEY_HOST : KEY_RECORDING);
    for (const char *name; (name = list_take(&list, ", ", &invocation->strings));) {
        if (strcmp(name, "overhead") == 0) /* perf's name for the share, which always orders the rows */
            continue;
        size_t i = 0;
        while (i < COUNT_OF(key_names) && strcmp(name, key_names[i].name) != 0)
            i++;
        if (i == COUNT_OF(key_names))
            return fail(error,
                        "--sort takes sym, srcline, dso, comm, pid, tid, cpu, host and recording, not '%s'",
                        name);
        add_key(options, key_names[i].key);
    }
    if (report_has_key(options, KEY_SRCLINE) || !options->key_count)
        add_key(options, KEY_SYM);
    if (report_has_key(options, KEY_RECORDING))
        invocation->split = SPLIT_BY_RECORDING;
    return true;
}

/* The index of `word`, or -1. */
static int find_word(const char *word, const char *const *words, size_t count)
{
    while (count && (!words[count - 1] || strcmp(word, words[count - 1]) != 0))
        count--;
    return (int)count - 1;
}

static bool parse_graph_word(const char *word, struct report_options *options)
{
    static const char *const kinds[] = {[GRAPH_UPWARDS] = "callee", [GRAPH_DOWNWARDS] = "caller"};
    static const char *const forms[] = {
        [FORM_TREE] = "graph", [FORM_FLAT] = "flat", [FORM_FOLDED] = "folded"};
    static const char *const values[] = {
        [VALUE_PERCENT] = "percent", [VALUE_PERIOD] = "period", [VALUE_COUNT] = "count"};
    const int kind = find_word(word, kinds, COUNT_OF(kinds)), form = find_word(word, forms, COUNT_OF(forms)),
              value = find_word(word, values, COUNT_OF(values));
    if (kind >= 0)
        options->graph = (enum graph_kind)kind;
    if (form >= 0)
        options->form = (enum graph_form)form;
    if (value >= 0)
        options->chain_value = (enum chain_value)value;
    return kind >= 0 || form >= 0 || value >= 0 || strcmp(word, "function") == 0;
}

/* As in perf, the first number is a share and the second a count, where zero means any. */
static bool parse_graph_number(const char *word, bool is_first, struct report_options *options)
{
    uint64_t most;
    if (is_first)
        return parse_percent(word, &options->graph_limit);
    if (!parse_number(word, 0, INT32_MAX, &most))
        return false;
    options->most_branches = most ? (size_t)most : SIZE_MAX;
    return true;
}

static bool parse_graph(struct invocation *invocation, struct report_options *options, struct error *error)
{
    const bool is_inverted = invocation_option(invocation, "inverted");
    const char *list = invocation_option(invocation, "call-graph");
    options->graph = options->by_children || is_inverted ? GRAPH_DOWNWARDS : GRAPH_UPWARDS;
    options->most_branches = SIZE_MAX;
    if (!list && !is_inverted && !report_has_key(options, KEY_SYM))
        options->graph = GRAPH_NONE;
    else if (!list && options->graph == GRAPH_UPWARDS && report_has_key(options, KEY_SRCLINE))
        options->graph = GRAPH_TO_OWN_CODE;

    size_t numbers = 0;
    for (const char *word; list && (word = list_take(&list, ",", &invocation->strings));) {
        if (strcmp(word, "none") == 0) {
            options->graph = GRAPH_NONE;
            return true;
        }
        if (!parse_graph_word(word, options) && !parse_graph_number(word, !numbers++, options))
            return fail(error,
                        "--call-graph takes none, graph, flat, folded, caller, callee, count, period, a "
                        "percentage and then a number of branches, not '%s'",
                        word);
    }
    return options->form != FORM_TREE || options->chain_value == VALUE_PERCENT ||
           fail(error, "--call-graph takes count and period only with flat or folded");
}

static bool parse_limit(const struct invocation *invocation, struct report_options *options,
                        struct error *error)
{
    const char *limit = invocation_option(invocation, "percent-limit");
    if (limit && !parse_percent(limit, &options->row_limit))
        return fail(error, "--percent-limit takes a number from 0 to 100, not '%s'", limit);
    options->graph_limit = options->row_limit > 0 ? options->row_limit : DEFAULT_GRAPH_LIMIT;
    return true;
}

static void write_report(const struct tally *tally, struct names *names, const void *options,
                         struct sink *sink)
{
    report_write(tally, names, options, sink);
}

static enum exit_status run(struct invocation *invocation)
{
    const bool hides_children = invocation_option(invocation, "no-children");
    struct report_options options = {
        .by_children = !hides_children && invocation_option(invocation, "children"),
        .hides_children = hides_children,
        .shows_samples = invocation_option(invocation, "show-nr-samples"),
        .full_names = invocation_option(invocation, "full-names"),
    };
    const bool on_terminal = invocation_writes_standard_output(invocation) && isatty(STDOUT_FILENO);
    struct error error;
    if (!parse_keys(invocation, &options, &error) || !parse_limit(invocation, &options, &error) ||
        !parse_graph(invocation, &options, &error) ||
        !terminal_parse_style(invocation, on_terminal, &options.style, &error))
        return invocation_misused(invocation, "%s", error.message);
    invocation->names.definitions = true;
    invocation->names.lines |= report_has_key(&options, KEY_SRCLINE);
    invocation_take_names(invocation, "dsos", &options.binaries);
    invocation_take_names(invocation, "symbols", &options.functions);

    const struct counting counting = {
        .write = write_report,
        .options = &options,
        .by_thread = report_has_key(&options, KEY_PID) || report_has_key(&options, KEY_TID),
        .by_cpu = report_has_key(&options, KEY_CPU),
        .by_host = report_has_key(&options, KEY_HOST),
        .uses_pager = on_terminal && !invocation_option(invocation, "no-pager"),
    };
    const enum exit_status status = counting_run(invocation, &counting);
    array_deinit(&options.binaries.names);
    array_deinit(&options.functions.names);
    return status;
}

static const struct command_option own_options[] = {
    {"sort", 's', "KEYS",
     "what makes a row: any of sym, srcline, dso, comm, pid, tid, cpu, host, recording "
     "(default: comm,dso,sym)"},
    {"children", 0, NULL, "order the rows by children, and show what each function calls"},
    {"no-children", 0, NULL, "list only functions with samples of their own"},
    {"call-graph", 'g', "[none|callee|caller|flat|folded]",
     "no graphs, graphs that start at the callee or at the caller, or whole chains as lists or lines; "
     "combine them, and add the least share to show, as in folded,caller,2 (default: 0.5)"},
    {"inverted", 'G', NULL, NULL},
    {"percent-limit", 0, "PERCENT", "leave out rows and branches below PERCENT"},
    {"dsos", 'd', "LIST", "list only what is in these binaries"},
    {"symbols", 'S', "LIST", "list only these functions"},
    {"show-nr-samples", 'n', NULL, "add a column with each row's own samples"},
    {"full-names", 0, NULL, "keep template arguments and parameters, and cut no line"},
    {"color", 0, "[auto|always|never]",
     "when to use colour; auto means on a terminal, unless NO_COLOR is set"},
    {"no-pager", 0, NULL, "do not start $UNSPOOL_PAGER, $PAGER or less"},
    {"stdio", 0, NULL, NULL},
    {"header", 0, NULL, NULL},
    {0},
};

const struct command command_report = {
    .name = "report",
    .rank = 10,
    .summary = "list the hottest functions, with their call graphs",
    .usage = "[OPTION...] [RECORDING...]",
    .description = "Lists functions by the share of samples taken in them (Self), beside the share taken in "
                   "them or in anything that they called (Children). Recursion counts once. Every percentage "
                   "is of the whole profile.\n\n"
                   "With --sort srcline, each hot line is followed by the inlined functions and calls that "
                   "lead to it from your own code.",
    .examples = "# The hottest functions, and who calls them\n"
                "unspool report\n"
                "# From the top down, without the small fry\n"
                "unspool report --children --percent-limit 5\n"
                "# All that calls malloc, directly or not\n"
                "unspool report --symbols malloc --children -g callee\n"
                "# The hottest source lines\n"
                "unspool report --sort srcline\n"
                "# Each thread's time in each library\n"
                "unspool report --sort tid,dso",
    .groups =
        OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT | OPTIONS_SEVERAL,
    .options = own_options,
    .run = run,
};
