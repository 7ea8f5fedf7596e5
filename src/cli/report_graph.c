#include "cli/report_layout.h"
#include "cli/values.h"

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
        [FORM_TREE] = "graph", [FORM_FRACTAL] = "fractal", [FORM_FLAT] = "flat", [FORM_FOLDED] = "folded"};
    static const char *const values[] = {
        [VALUE_PERCENT] = "percent", [VALUE_PERIOD] = "period", [VALUE_COUNT] = "count"};
    static const char *const details[] = {
        [BY_FUNCTION] = "function", [BY_SRCLINE] = "srcline", [BY_ADDRESS] = "address"};
    const int kind = find_word(word, kinds, COUNT_OF(kinds)), form = find_word(word, forms, COUNT_OF(forms)),
              value = find_word(word, values, COUNT_OF(values));
    const int detail = find_word(word, details, COUNT_OF(details));
    if (detail > BY_FUNCTION) {
        options->detail = (enum graph_detail)detail;
        options->repeats_row = true;
    }
    if (kind >= 0)
        options->graph = (enum graph_kind)kind;
    if (form >= 0)
        options->form = (enum graph_form)form;
    if (value >= 0)
        options->chain_value = (enum chain_value)value;
    return kind >= 0 || form >= 0 || value >= 0 || detail >= 0;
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

bool report_graph_parse(struct invocation *invocation, struct report_options *options, struct error *error)
{
    const bool is_inverted = invocation_option(invocation, "inverted");
    const char *list = invocation_option(invocation, "call-graph");
    options->graph = options->by_children || is_inverted ? GRAPH_DOWNWARDS : GRAPH_UPWARDS;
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
                        "--call-graph takes none, graph, fractal, flat, folded, caller, callee, function, "
                        "srcline, address, count, period, a percentage and then a number of branches, not "
                        "'%s'",
                        word);
    }
    invocation->names.lines |= options->detail == BY_SRCLINE;
    return true;
}
