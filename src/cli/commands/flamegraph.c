#include "output/flamegraph/flamegraph.h"
#include "cli/annotating.h"
#include "cli/counting.h"
#include "cli/messages.h"
#include "cli/values.h"

#include <unistd.h>

enum {
    DEFAULT_SOURCE_FUNCTIONS = 20,
    MAX_SOURCE_FUNCTIONS = 1000,
};

struct request {
    struct flamegraph_options options;
    uint64_t source_functions;
    struct annotate_options source;
    struct warnings *warnings;
};

static void write_graph(const struct tally *tally, const void *context, struct sink *sink)
{
    const struct request *request = context;
    struct excerpts excerpts = {0};
    if (request->source_functions)
        excerpts_collect(&excerpts, tally, request->source, (size_t)request->source_functions,
                         request->warnings);
    struct flamegraph_options options = request->options;
    options.extras.excerpts = &excerpts;
    flamegraph_write(tally, &options, sink);
    excerpts_deinit(&excerpts);
}

static bool parse_format(const struct invocation *invocation, enum flamegraph_format *format,
                         struct error *error)
{
    const char *name = invocation_option(invocation, "format");
    if (name && strcmp(name, "html") != 0 && strcmp(name, "svg") != 0)
        return fail(error, "--format takes html or svg, not '%s'", name);
    if (!name &&
        (invocation_output_ends_in(invocation, ".png") || invocation_output_ends_in(invocation, ".pdf")))
        return fail(error, "a flame graph is written as .html or .svg");
    const bool is_svg = name ? strcmp(name, "svg") == 0 : invocation_output_ends_in(invocation, ".svg");
    *format = is_svg ? FLAMEGRAPH_SVG : FLAMEGRAPH_HTML;
    return true;
}

static bool parse_source(struct invocation *invocation, struct request *request, struct error *error)
{
    const char *count = invocation_option(invocation, "source");
    if (!annotating_parse(invocation, &request->source, error))
        return false;
    if (!count)
        return !(request->source.search.mapping_count || request->source.search.folder_count) ||
               fail(error, "a page holds source only with --source");
    request->source_functions = DEFAULT_SOURCE_FUNCTIONS;
    if (*count && !parse_number(count, 1, MAX_SOURCE_FUNCTIONS, &request->source_functions))
        return fail(error, "--source takes a number of functions from 1 to %d, not '%s'",
                    MAX_SOURCE_FUNCTIONS, count);
    if (request->options.format == FLAMEGRAPH_SVG)
        return fail(error, "--source is for the HTML page: a picture holds none");
    invocation->names.definitions = true;
    return invocation->inputs.count == 1 || fail(error, "--source takes only one recording at a time");
}

static enum exit_status run(struct invocation *invocation)
{
    struct error error;
    struct request request = {
        .options = {.title = invocation_option(invocation, "title"), .splits_lines = invocation->names.lines},
        .warnings = invocation->warnings};
    if (!parse_format(invocation, &request.options.format, &error) ||
        !parse_source(invocation, &request, &error))
        return invocation_misused(invocation, "%s", error.message);

    const bool is_page = request.options.format == FLAMEGRAPH_HTML;
    const bool chooses_name = !invocation->output && isatty(STDOUT_FILENO);
    if (chooses_name)
        invocation->output = is_page ? "flamegraph.html" : "flamegraph.svg";
    request.options.extras.findings = invocation->findings = is_page ? findings_create() : NULL;
    invocation->names.lines = true; /* for the tooltips */

    const struct counting counting = {.write = write_graph,
                                      .options = &request,
                                      .by_thread = is_page,
                                      .with_times = is_page,
                                      .by_state = is_page,
                                      .needs_only_store = !is_page};
    const enum exit_status status = counting_run(invocation, &counting);
    findings_destroy(invocation->findings);
    if (status == EXIT_DONE && chooses_name && !invocation->quiet)
        say("wrote %s", invocation->output);
    return status;
}

static const struct command_option own_options[] = {
    {"format", 0, "html|svg", "the kind of file (default: svg if the output's name ends in .svg, else html)"},
    {"title", 0, "TEXT", "the heading (default: the recording's name)"},
    {"source", 0, "[N]",
     "put the source of the N hottest functions (default: 20) into the page, which otherwise holds none"},
    {0},
};

const struct command command_flamegraph = {
    .name = "flamegraph",
    .rank = 40,
    .summary = "draw an interactive flame graph, as one HTML or SVG file",
    .usage = "[OPTION...] [-o FILE] [RECORDING...]",
    .description =
        "Writes one file that needs no network. The HTML page has zoom, search, a view of callers, a "
        "timeline of threads on which to select a range, and a table of the hottest functions. The SVG "
        "picture also shows where scripts do not run. Both carry the recorded command, the event, lost "
        "samples and stack quality.\n\n"
        "Without -o, the file goes to standard output, or to flamegraph.html if that is a terminal.",
    .examples = "# A page to open in a browser, or to send to someone\n"
                "unspool flamegraph -o flame.html\n"
                "# A picture of one program's first half, for a document\n"
                "unspool flamegraph --comm server --time 0%-50% -o flame.svg",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT |
              OPTIONS_SEVERAL | OPTIONS_SOURCE_SEARCH,
    .options = own_options,
    .run = run,
};
