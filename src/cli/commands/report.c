#include "output/report/report.h"
#include "cli/browsing.h"
#include "cli/describing.h"
#include "cli/report_layout.h"

static void write_report(const struct tally *tally, const void *options, struct sink *sink)
{
    report_write(tally, options, sink);
}

static bool check_report(const struct tally *tally, const void *options, struct error *error)
{
    return rows_check_steps(tally, options, error);
}

static struct counting counting_for(const struct report_options *options)
{
    return (struct counting){
        .write = write_report,
        .check = check_report,
        .options = options,
        .by_thread = report_has_key(options, KEY_PID) || report_has_key(options, KEY_TGID) ||
                     report_has_key(options, KEY_TID),
        .by_cpu = report_has_key(options, KEY_CPU),
        .by_cgroup = report_has_key(options, KEY_CGROUP),
        .by_host = report_has_key(options, KEY_HOST),
        .by_address = report_needs_places(options),
        .with_times = report_has_key(options, KEY_TIME),
        .needs_only_store = !options->shows_header && !options->shows_thread_counts,
        .shows_all_events = options->groups_events,
    };
}

static enum exit_status print(const struct invocation *invocation, const struct report_options *options,
                              bool on_terminal)
{
    struct counting counting = counting_for(options);
    counting.uses_pager = on_terminal && !invocation_option(invocation, "no-pager");
    return counting_run(invocation, &counting);
}

/* As in perf, it prints where it cannot draw. */
static enum exit_status browse(struct invocation *invocation, struct report_options *options,
                               bool on_terminal)
{
    static const char *const printed[] = {"hierarchy", "group", "field-separator", "header", "threads"};
    for (size_t i = 0; i < COUNT_OF(printed); i++) {
        if (invocation_option(invocation, printed[i]))
            return invocation_misused(invocation, "--%s is for a printed report: leave out --tui",
                                      printed[i]);
    }
    struct error error;
    struct screen *screen = on_terminal ? screen_open(&options->style, &error) : NULL;
    if (!screen && on_terminal)
        warnings_add(invocation->warnings, "no --tui: %s", error.message);
    if (!screen)
        return print(invocation, options, on_terminal);
    if (!invocation_option(invocation, "call-graph"))
        options->graph_limit = options->row_limit;
    struct counting counting = counting_for(options);
    counting.by_thread = true;
    return browsing_run(invocation, &counting, options, screen);
}

static enum exit_status run(struct invocation *invocation)
{
    static const char *const of_one[] = {"header", "header-only", "stats", "threads"};
    for (size_t i = 0; invocation->inputs.count > 1 && i < COUNT_OF(of_one); i++) {
        if (invocation_option(invocation, of_one[i]))
            return invocation_misused(invocation, "--%s takes one recording", of_one[i]);
    }
    if (invocation_option(invocation, "header-only"))
        return describe_header(invocation);
    if (invocation_option(invocation, "stats"))
        return describe_record_counts(invocation);

    const bool on_terminal = invocation_writes_terminal(invocation);
    struct report_layout layout;
    struct error error;
    const bool is_sound = report_layout_parse(invocation, on_terminal, &layout, &error) &&
                          report_graph_parse(invocation, &layout.options, &error);
    const bool browses = invocation_option(invocation, "tui") && !invocation_option(invocation, "stdio");
    const enum exit_status status = !is_sound ? invocation_misused(invocation, "%s", error.message)
                                    : browses ? browse(invocation, &layout.options, on_terminal)
                                              : print(invocation, &layout.options, on_terminal);
    report_layout_deinit(&layout);
    return status;
}

static const struct command_option own_options[] = {
    {"tui", 0, NULL, "browse on the screen; ? lists the keys, and a annotates a function"},
    {"sort", 's', "KEYS",
     "what makes a row: any of sym, symoff, srcline, srcfile, dso, parent, comm, pid, tgid, tid, cpu, time, "
     "cgroup, host, recording (default: comm,dso,sym)"},
    {"fields", 'F', "LIST",
     "the columns: any keys, and overhead, overhead_children, overhead_sys, overhead_us, sample, period"},
    {"children", 0, NULL, "order the rows by children, and show what each function calls"},
    {"no-children", 0, NULL, "list only functions with samples of their own"},
    {"hierarchy", 'H', NULL, "give each key a level of its own"},
    {"group", 0, NULL, "show all events side by side"},
    {"call-graph", 'g', "[none|callee|caller|fractal|flat|folded|srcline|address]",
     "no graphs, graphs that start at the callee or at the caller, with shares of the branch above, whole "
     "chains as lists or lines, or frames told apart by line or address; "
     "combine them, and add the least share to show, as in folded,caller,2 (default: 0.5)"},
    {"inverted", 'G', NULL, NULL},
    {"percent-limit", 0, "PERCENT", "leave out rows and branches below PERCENT"},
    {"dsos", 'd', "LIST", "list only what is in these binaries"},
    {"symbols", 'S', "LIST", "list only these functions"},
    {"symbol-filter", 0, "TEXT", "list only functions whose names hold TEXT"},
    {"hide-unresolved", 'U', NULL, "leave out the samples of code without a name"},
    {"parent", 'p', "REGEX", "split rows by the nearest function on the stack that matches"},
    {"exclude-other", 'x', NULL, "list only stacks that have such a parent"},
    {"time-quantum", 0, "TIME", "the step of --sort time (default: 100ms)"},
    {"show-nr-samples", 'n', NULL, "add a column with each row's own samples"},
    {"show-total-period", 0, NULL, "add a column with their weight"},
    {"show-cpu-utilization", 0, NULL, "add columns that split self into kernel and user space"},
    {"threads", 'T', NULL, "add what each thread counted, from 'record -s'"},
    {"verbose", 'v', NULL, "show the paths of binaries, and the addresses of functions"},
    {"field-separator", 't', "TEXT", "put TEXT between the columns, and pad none"},
    {"column-widths", 'w', "LIST", "the widths of the first columns; 0 for any"},
    {"full-names", 0, NULL, "keep template arguments and parameters, and cut no line"},
    {"color", 0, "[auto|always|never]",
     "when to use colour; auto means on a terminal, unless NO_COLOR is set"},
    {"stdio-color", 0, "[auto|always|never]", NULL},
    {"no-pager", 0, NULL, "do not start $UNSPOOL_PAGER, $PAGER or less"},
    {"stdio", 0, NULL, NULL},
    {"header", 0, NULL, "start with comments on the recorded machine, command and events"},
    {"header-only", 0, NULL, "print only those comments"},
    {"show-info", 'I', NULL, "add processors, memory nodes and caches to them"},
    {"stats", 0, NULL, "only count the recording's records, by type"},
    {0},
};

static const struct declined_option declined_options[] = {
    {"dump-raw-trace", 'D',
     "'unspool script --show-mmap-events --show-task-events' prints records, and --stats counts them"},
    {"gtk", 0, "use --tui, or 'unspool flamegraph -o flame.html'"},
    {"branch-stack", 'b', "unspool reads no branch profiles; use perf for those"},
    {"mem-mode", 0, "unspool reads no memory profiles; use 'perf mem report'"},
    {"percentage", 0,
     "shares are of the samples that pass --comm, --pid and the like; -d and -S leave them whole"},
    {"ignore-callees", 0, "'--symbols FUNCTION --children -g callee' merges all that a function calls"},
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
                "# The same to browse, down to the instructions\n"
                "unspool report --tui\n"
                "# From the top down, without the small fry\n"
                "unspool report --children --percent-limit 5\n"
                "# All that calls malloc, directly or not\n"
                "unspool report --symbols malloc --children -g callee\n"
                "# The hottest source lines\n"
                "unspool report --sort srcline\n"
                "# Each thread's time in each library\n"
                "unspool report --sort tid,dso",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT |
              OPTIONS_SEVERAL | OPTIONS_SOURCE,
    .options = own_options,
    .declined = declined_options,
    .run = run,
};
