#include "output/flamegraph/flamegraph.h"
#include "cli/counting.h"
#include "cli/messages.h"

#include <unistd.h>

static void write_html(const struct tally *tally, struct names *names, const void *options, struct sink *sink)
{
    (void)names;
    flamegraph_write_html(tally, options, sink);
}

static void write_svg(const struct tally *tally, struct names *names, const void *options, struct sink *sink)
{
    (void)names;
    flamegraph_write_svg(tally, options, sink);
}

static enum exit_status run(struct invocation *invocation)
{
    const char *format = invocation_option(invocation, "format");
    if (format && strcmp(format, "html") != 0 && strcmp(format, "svg") != 0)
        return invocation_misused(invocation, "--format takes html or svg, not '%s'", format);
    const bool is_svg = format ? strcmp(format, "svg") == 0 : invocation_output_ends_in(invocation, ".svg");
    if (!format &&
        (invocation_output_ends_in(invocation, ".png") || invocation_output_ends_in(invocation, ".pdf")))
        return invocation_misused(invocation, "a flame graph is written as .html or .svg");

    const bool chooses_name = !invocation->output && isatty(STDOUT_FILENO);
    if (chooses_name)
        invocation->output = is_svg ? "flamegraph.svg" : "flamegraph.html";
    invocation->findings = is_svg ? NULL : findings_create();
    const struct flamegraph_options options = {invocation_option(invocation, "title"),
                                               invocation->names.lines, invocation->findings};
    invocation->names.lines = true; /* for the tooltips */

    const struct counting counting = {.write = is_svg ? write_svg : write_html,
                                      .options = &options,
                                      .by_thread = !is_svg,
                                      .with_times = !is_svg,
                                      .by_state = !is_svg};
    const enum exit_status status = counting_run(invocation, &counting);
    findings_destroy(invocation->findings);
    if (status == EXIT_DONE && chooses_name && !invocation->quiet)
        say("wrote %s", invocation->output);
    return status;
}

static const struct command_option own_options[] = {
    {"format", 0, "html|svg", "the kind of file (default: svg if the output's name ends in .svg, else html)"},
    {"title", 0, "TEXT", "the heading (default: the recording's name)"},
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
        "picture also shows where "
        "scripts do not run. Both carry the recorded command, the event, lost samples and stack "
        "quality.\n\n"
        "Without -o, the file goes to standard output, or to flamegraph.html if that is a terminal.",
    .examples = "# A page to open in a browser, or to send to someone\n"
                "unspool flamegraph -o flame.html\n"
                "# A picture of one program's first half, for a document\n"
                "unspool flamegraph --comm server --time 0%-50% -o flame.svg",
    .groups =
        OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_NAMES | OPTIONS_WEIGHT | OPTIONS_OUTPUT | OPTIONS_SEVERAL,
    .options = own_options,
    .run = run,
};
