#include "cli/report_layout.h"

#include "cli/terminal.h"
#include "cli/values.h"

#define DEFAULT_GRAPH_LIMIT 0.5
#define DEFAULT_PARENTS "^sys_|^do_page_fault" /* as in perf */
#define DEFAULT_TIME_QUANTUM "100ms"

enum {
    MAX_COLUMN_WIDTH = 10000,
};

static const struct {
    const char *name;
    enum field field;
} field_names[] = {
    {"sym", KEY_SYM},
    {"symbol", KEY_SYM},
    {"symoff", KEY_SYMOFF},
    {"srcline", KEY_SRCLINE},
    {"srcfile", KEY_SRCFILE},
    {"dso", KEY_DSO},
    {"parent", KEY_PARENT},
    {"comm", KEY_COMM},
    {"pid", KEY_PID},
    {"tgid", KEY_TGID},
    {"tid", KEY_TID},
    {"cpu", KEY_CPU},
    {"time", KEY_TIME},
    {"cgroup", KEY_CGROUP},
    {"host", KEY_HOST},
    {"recording", KEY_RECORDING},
    {"overhead", FIGURE_SELF},
    {"overhead_children", FIGURE_CHILDREN},
    {"overhead_sys", FIGURE_KERNEL},
    {"overhead_us", FIGURE_USER},
    {"sample", FIGURE_SAMPLES},
    {"period", FIGURE_PERIOD},
};

static bool has(const struct invocation *invocation, const char *option)
{
    return invocation_option(invocation, option);
}

/* Of the two, the last one counts, as in perf. */
static bool overrides(const struct invocation *invocation, const char *option, const char *opposite)
{
    bool is_last = false;
    array_for_each (given, &invocation->given)
        is_last = strcmp(given->name, option) == 0 || (is_last && strcmp(given->name, opposite) != 0);
    return is_last;
}

static bool refuse_field(const char *option, const char *name, struct error *error)
{
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(field_names); i++)
        buffer_printf(&names, "%s, ", field_names[i].name);
    fail(error, "--%s takes %snot '%s'", option, buffer_string(&names), name);
    buffer_deinit(&names);
    return false;
}

/* Adds to `fields`. As in perf, a list that starts with "+" extends `usual`. */
static bool parse_fields(struct invocation *invocation, const char *option, const struct field_list *usual,
                         struct field_list *fields, struct error *error)
{
    const char *list = invocation_option(invocation, option);
    for (size_t i = 0; (!list || *list == '+') && i < usual->count; i++)
        field_list_add(fields, usual->items[i]);
    for (const char *name; list && (name = list_take(&list, "+, ", &invocation->strings));) {
        size_t i = 0;
        while (i < COUNT_OF(field_names) && strcmp(name, field_names[i].name) != 0)
            i++;
        if (i == COUNT_OF(field_names))
            return refuse_field(option, name, error);
        field_list_add(fields, field_names[i].field);
    }
    return true;
}

/* Keys that stand before a figure order the rows before it does. */
static void take_keys(struct report_options *options, const struct field_list *fields)
{
    const bool is_first_list = !options->keys.count;
    bool has_figure = false;
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->items[i] < KEY_COUNT)
            field_list_add(&options->keys, fields->items[i]);
        else if (is_first_list && !has_figure)
            options->leading_keys = options->keys.count;
        has_figure |= fields->items[i] >= KEY_COUNT;
    }
}

static void add_implied_keys(const struct invocation *invocation, struct report_options *options)
{
    struct field_list *keys = &options->keys;
    const enum field part = invocation->split == SPLIT_BY_HOST ? KEY_HOST : KEY_RECORDING;
    if (invocation->split && !field_list_has(keys, part)) {
        memmove(keys->items + 1, keys->items, keys->count++ * sizeof *keys->items);
        keys->items[0] = part;
        options->leading_keys += options->leading_keys != 0;
    }
    if (!keys->count || (report_has_key(options, KEY_SRCLINE) && !has(invocation, "fields")))
        field_list_add(keys, KEY_SYM);
    if (has(invocation, "parent") || has(invocation, "exclude-other"))
        field_list_add(keys, KEY_PARENT);
    if (has(invocation, "verbose") && report_has_key(options, KEY_SYM))
        field_list_add(keys, KEY_ADDRESS);
}

/* The figures that options ask for, as opposed to --fields. */
static struct field_list usual_figures(const struct invocation *invocation, const struct field_list *sorted)
{
    struct field_list figures = {0};
    if (!overrides(invocation, "no-children", "children") && !has(invocation, "hierarchy"))
        field_list_add(&figures, FIGURE_CHILDREN);
    field_list_add(&figures, FIGURE_SELF);
    if (has(invocation, "show-cpu-utilization")) {
        field_list_add(&figures, FIGURE_KERNEL);
        field_list_add(&figures, FIGURE_USER);
    }
    if (has(invocation, "show-nr-samples"))
        field_list_add(&figures, FIGURE_SAMPLES);
    if (has(invocation, "show-total-period"))
        field_list_add(&figures, FIGURE_PERIOD);
    for (size_t i = 0; i < sorted->count; i++) {
        if (sorted->items[i] >= KEY_COUNT)
            field_list_add(&figures, sorted->items[i]);
    }
    return figures;
}

static bool parse_columns(struct invocation *invocation, struct report_options *options, struct error *error)
{
    const char *fields = invocation_option(invocation, "fields");
    const bool lists_all = fields && *fields != '+';
    const struct field_list usual_keys = {
        {KEY_COMM, KEY_DSO, invocation->names.lines ? KEY_SRCLINE : KEY_SYM},
        lists_all && !has(invocation, "sort") ? 0 : 3};
    struct field_list sorted = {0};
    if (!parse_fields(invocation, "sort", &usual_keys, &sorted, error))
        return false;
    const struct field_list figures = usual_figures(invocation, &sorted);
    if (!parse_fields(invocation, "fields", &figures, &options->columns, error))
        return false;
    take_keys(options, &sorted);
    take_keys(options, &options->columns);
    add_implied_keys(invocation, options);
    for (size_t i = 0; i < options->keys.count; i++)
        field_list_add(&options->columns, options->keys.items[i]);

    const bool has_children = field_list_has(&options->columns, FIGURE_CHILDREN);
    const bool wants_children = overrides(invocation, "children", "no-children");
    options->needs_children = lists_all;
    options->by_children = has_children && (wants_children || field_list_has(&sorted, FIGURE_CHILDREN) ||
                                            (lists_all && options->columns.items[0] == FIGURE_CHILDREN));
    options->graphs_children = options->by_children;
    return !options->is_hierarchy || !(has_children || wants_children || options->separator) ||
           fail(error, "--hierarchy shows only self, and in levels: leave out children and -t");
}

static bool parse_widths(struct invocation *invocation, struct report_options *options, struct error *error)
{
    const char *list = invocation_option(invocation, "column-widths");
    for (const char *item; list && (item = list_take(&list, ", ", &invocation->strings));) {
        uint64_t width;
        if (!parse_number(item, 0, MAX_COLUMN_WIDTH, &width))
            return fail(error, "--column-widths takes numbers up to %d, not '%s'", MAX_COLUMN_WIDTH, item);
        array_push(&options->widths, (size_t)width);
    }
    return true;
}

static bool parse_time_quantum(const struct invocation *invocation, struct report_options *options,
                               struct error *error)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    const char *text = invocation_option(invocation, "time-quantum");
    char *unit;
    const double number = strtod(text ? text : DEFAULT_TIME_QUANTUM, &unit);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const double quantum = number * units[i].nanoseconds;
        if (strcmp(unit + strspn(unit, " "), units[i].name) == 0 && quantum >= 1 && quantum < 1e18) {
            options->time_quantum = report_has_key(options, KEY_TIME) ? (uint64_t)(quantum + 0.5) : 0;
            return true;
        }
    }
    return fail(error, "--time-quantum takes a time in s, ms, us or ns, such as 10ms, not '%s'", text);
}

static bool parse_parents(const struct invocation *invocation, struct report_layout *layout,
                          struct error *error)
{
    const char *pattern = invocation_option(invocation, "parent");
    if (!report_has_key(&layout->options, KEY_PARENT))
        return true;
    const int problem =
        regcomp(&layout->parents, pattern ? pattern : DEFAULT_PARENTS, REG_EXTENDED | REG_NOSUB);
    char reason[128];
    if (problem) {
        regerror(problem, &layout->parents, reason, sizeof reason);
        return fail(error, "--parent takes a regular expression, not '%s': %s", pattern, reason);
    }
    layout->options.parents = &layout->parents;
    return true;
}

static bool parse_limit(const struct invocation *invocation, struct report_options *options,
                        struct error *error)
{
    const char *limit = invocation_option(invocation, "percent-limit");
    if (limit && !parse_percent(limit, &options->row_limit))
        return fail(error, "--percent-limit takes a number from 0 to 100, not '%s'", limit);
    options->graph_limit = limit ? options->row_limit : DEFAULT_GRAPH_LIMIT;
    return true;
}

bool report_layout_parse(struct invocation *invocation, bool on_terminal, struct report_layout *layout,
                         struct error *error)
{
    struct report_options *options = &layout->options;
    *options = (struct report_options){
        .separator = invocation_option(invocation, "field-separator"),
        .hidden = {.unnamed = has(invocation, "hide-unresolved"),
                   .in_kernel = has(invocation, "hide_kernel_symbols"),
                   .in_user_space = has(invocation, "hide_user_symbols")},
        .hides_orphans = has(invocation, "exclude-other"),
        .part_of_function = invocation_option(invocation, "symbol-filter"),
        .is_hierarchy = has(invocation, "hierarchy"),
        .groups_events = has(invocation, "group"),
        .shows_thread_counts = has(invocation, "threads"),
        .shows_header = has(invocation, "header"),
        .shows_topology = has(invocation, "show-info"),
        .full_names = has(invocation, "full-names"),
        .full_paths = has(invocation, "verbose"),
        .most_rows = SIZE_MAX,
        .most_branches = SIZE_MAX,
    };
    invocation_take_names(invocation, "dsos", &options->binaries);
    invocation_take_names(invocation, "symbols", &options->functions);
    if (!parse_columns(invocation, options, error) || !parse_widths(invocation, options, error) ||
        !parse_time_quantum(invocation, options, error) || !parse_parents(invocation, layout, error) ||
        !parse_limit(invocation, options, error) ||
        !terminal_parse_style(invocation, on_terminal, &options->style, error))
        return false;
    if (options->separator)
        options->style.width = 0;
    if (report_has_key(options, KEY_RECORDING))
        invocation->split = SPLIT_BY_RECORDING;
    invocation->names.definitions = true;
    invocation->names.lines |= report_has_key(options, KEY_SRCLINE);
    options->detail = invocation->names.lines ? BY_SRCLINE : BY_FUNCTION;
    invocation->names.lines |= report_has_key(options, KEY_SRCFILE);
    return true;
}

void report_layout_deinit(struct report_layout *layout)
{
    if (layout->options.parents)
        regfree(&layout->parents);
    array_deinit(&layout->options.widths);
    array_deinit(&layout->options.binaries.names);
    array_deinit(&layout->options.functions.names);
}
