#include "cli/messages.h"
#include "cli/sides.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "output/diff/wording.h"
#include "output/flamegraph/flamegraph.h"

#include <math.h>

#define DEFAULT_LEAST_SHARE 0.01
#define DEFAULT_TEXT_LIMIT 0.005

enum {
    MAX_REFUSALS_TOLD = 5,
};

struct request {
    struct diff_options options;
    struct gate gate;
    double drift;
    bool is_json, uses_pager;
};

/* Leaves `fraction` alone if the option was not given. */
static bool parse_fraction(const struct invocation *invocation, const char *name, double *fraction,
                           struct error *error)
{
    const char *text = invocation_option(invocation, name);
    double percent;
    if (text && !parse_percent(text, &percent))
        return fail(error, "--%s takes a number from 0 to 100, not '%s'", name, text);
    *fraction = text ? percent / 100 : *fraction;
    return true;
}

/* Growth, unlike a share, may pass 100%. */
static bool parse_gate(const struct invocation *invocation, struct request *request, struct error *error)
{
    const char *text = invocation_option(invocation, "fail-above");
    if (!text)
        return !invocation_option(invocation, "min-share") || fail(error, "--min-share needs --fail-above");
    char *end;
    request->gate = (struct gate){strtod(text, &end) / 100, DEFAULT_LEAST_SHARE};
    request->options.gate = &request->gate;
    if (end == text || end[*end == '%'] || !isfinite(request->gate.growth) || request->gate.growth < 0)
        return fail(error, "--fail-above takes a percentage of growth, such as 10, not '%s'", text);
    return parse_fraction(invocation, "min-share", &request->gate.least_share, error);
}

static bool parse_request(const struct invocation *invocation, struct request *request, struct error *error)
{
    const bool on_terminal = invocation_writes_terminal(invocation);
    request->is_json =
        invocation_option(invocation, "json") || invocation_output_ends_in(invocation, ".json");
    request->uses_pager = on_terminal && !request->is_json && !invocation_option(invocation, "no-pager");
    request->drift = DEFAULT_DRIFT;
    request->options.limit = request->is_json ? 0 : DEFAULT_TEXT_LIMIT;
    request->options.full_names = invocation_option(invocation, "full-names");
    return terminal_parse_style(invocation, on_terminal, &request->options.style, error) &&
           parse_fraction(invocation, "percent-limit", &request->options.limit, error) &&
           parse_fraction(invocation, "drift", &request->drift, error) &&
           parse_gate(invocation, request, error);
}

static bool write_changes(const struct invocation *invocation, const struct request *request,
                          const struct changes *changes, struct sink *sink, struct error *error)
{
    const pid_t pager = request->uses_pager ? pager_start(sink) : 0;
    if (request->is_json)
        diff_write_json(changes, &request->options, sink);
    else if (invocation_output_ends_in(invocation, ".html"))
        flamegraph_write_changes(changes, FLAMEGRAPH_HTML, invocation->warnings, sink);
    else if (invocation_output_ends_in(invocation, ".svg"))
        flamegraph_write_changes(changes, FLAMEGRAPH_SVG, invocation->warnings, sink);
    else
        diff_write_text(changes, &request->options, sink);
    return pager_finish(pager, sink, error);
}

/* Speaks even with --quiet, as an error would. */
static enum exit_status apply_gate(const struct gate *gate, const struct changes *changes)
{
    struct buffer refusals = {0};
    append_refusals(&refusals, changes, gate);
    size_t count = 0;
    for (const char *line = buffer_string(&refusals); *line; line = strchr(line, '\n') + 1)
        if (count++ < MAX_REFUSALS_TOLD)
            say("above %g%%: %.*s", 100 * gate->growth, (int)strcspn(line, "\n"), line);
    if (count > MAX_REFUSALS_TOLD)
        say("and %zu more", count - MAX_REFUSALS_TOLD);
    buffer_deinit(&refusals);
    return count ? EXIT_REGRESSED : EXIT_DONE;
}

static enum exit_status compare(const struct invocation *invocation, const struct request *request)
{
    struct error error;
    struct sink sink;
    if (!invocation_open_output(invocation, false, &sink, &error))
        return invocation_failed(invocation, &error);
    struct comparison comparison = {0};
    struct changes changes = {0};
    bool ok = sides_read(invocation, &comparison, &error);
    if (ok) {
        comparison_finish(&comparison, invocation_option(invocation, "normalize"), invocation->warnings);
        changes_init(&changes, &comparison, request->drift);
        ok = write_changes(invocation, request, &changes, &sink, &error);
    } else {
        sink_abandon(&sink);
    }
    enum exit_status status = ok ? invocation_done(invocation, NULL) : invocation_failed(invocation, &error);
    if (ok && request->options.gate)
        status = apply_gate(request->options.gate, &changes);
    changes_deinit(&changes);
    comparison_deinit(&comparison);
    return status;
}

static enum exit_status run(struct invocation *invocation)
{
    struct error error;
    struct request request = {0};
    invocation->names.inline_frames = !invocation_option(invocation, "no-inline");
    invocation->names.definitions = true;
    return parse_request(invocation, &request, &error) ? compare(invocation, &request)
                                                       : invocation_misused(invocation, "%s", error.message);
}

static const struct command_option own_options[] = {
    {"before", 0, "FILE", "the earlier recordings: this one, and those that follow it"},
    {"after", 0, "FILE", "the later recordings: this one, and those that follow it"},
    {"normalize", 0, NULL, "compare shares, for recordings of unequal length"},
    {"fail-above", 0, "PERCENT",
     "exit with status 3 if a function or the whole grew significantly, by more than PERCENT of its own "
     "weight"},
    {"min-share", 0, "PERCENT",
     "for --fail-above, pass over functions below PERCENT of the whole (default: 1)"},
    {"drift", 0, "PERCENT",
     "how much the machine's speed usually changes from one side to the other (default: 12)"},
    {"json", 0, NULL, "write JSON, with every row"},
    {"percent-limit", 0, "PERCENT",
     "leave out insignificant changes below PERCENT of the whole (default: 0.5, and 0 in JSON)"},
    {"no-inline", 0, NULL, "count inlined functions as part of their callers"},
    {"full-names", 0, NULL, "keep template arguments, and whole call paths"},
    {"color", 0, "[auto|always|never]",
     "when to use colour; auto means on a terminal, unless NO_COLOR is set"},
    {"no-pager", 0, NULL, "do not start $UNSPOOL_PAGER, $PAGER or less"},
    {"before-sysroot", 0, "DIR", "--sysroot for the earlier recordings alone"},
    {"after-sysroot", 0, "DIR", "and for the later ones"},
    {"before-debug-dir", 0, "DIR", "--debug-dir for the earlier recordings alone"},
    {"after-debug-dir", 0, "DIR", "and for the later ones"},
    {"before-kallsyms", 0, "FILE", "--kallsyms for the earlier recordings alone"},
    {"after-kallsyms", 0, "FILE", "and for the later ones"},
    {"before-vmlinux", 0, "FILE", "--vmlinux for the earlier recordings alone"},
    {"after-vmlinux", 0, "FILE", "and for the later ones"},
    {0},
};

const struct command command_diff = {
    .name = "diff",
    .rank = 14,
    .summary = "tell what got slower between recordings, and whether that is real",
    .usage = "[OPTION...] [BEFORE AFTER | --before FILE... --after FILE...]",
    .description =
        "Matches functions across rebuilds, and lists the change in the self and total weight of each, "
        "largest first, with a 95% interval and the call path that explains most of it. A change is marked "
        "as significant if noise would hardly give it in any of the rows.\n\n"
        "With one recording a side, only sampling noise is known. Record each side several times, in turns, "
        "and the noise between runs is measured too. Without arguments, perf.data.old is compared with "
        "perf.data.\n\n"
        "An output whose name ends in .html or .svg is a differential flame graph.",
    .examples = "# The last two recordings\n"
                "unspool diff\n"
                "# Several runs of each build, as a gate in CI\n"
                "unspool diff --before old-*.data --after new-*.data --fail-above 10\n"
                "# As a flame graph\n"
                "unspool diff -o diff.html old.data new.data\n"
                "# Two releases of a server, recorded for different times\n"
                "unspool diff --normalize v1.tar.zst v2.tar.zst",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_WEIGHT | OPTIONS_OUTPUT,
    .options = own_options,
    .take_operands = sides_take_operands,
    .run = run,
};
