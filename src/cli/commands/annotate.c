#include "output/annotate/annotate.h"
#include "cli/annotating.h"
#include "cli/counting.h"
#include "cli/terminal.h"

#include <unistd.h>

enum {
    HOTTEST_NAMED = 3,
};

struct request {
    const char *function, *binary;
    struct annotate_options options;
    struct listing_style style;
    bool is_json, uses_pager;
};

struct listings {
    ARRAY(struct listing) list;
};

static bool take_operands(struct invocation *invocation, struct error *error)
{
    const char *function = NULL;
    array_for_each (given, &invocation->given) {
        if (*given->name && strcmp(given->name, "symbol") != 0)
            continue;
        if (function)
            return fail(error, "one function at a time: got '%s' and '%s'; -i names the recording", function,
                        given->argument);
        function = given->argument;
    }
    /* Other commands take a recording here. */
    const char *suffix = function ? strstr(function, ".data") : NULL;
    if (suffix && !invocation->inputs.count && access(function, F_OK) == 0)
        return fail(error, "'%s' would be a function; -i names the recording", function);
    return true;
}

static bool parse_request(struct invocation *invocation, struct request *request, struct error *error)
{
    const bool on_terminal = invocation_writes_terminal(invocation);
    const char *operand = invocation_option(invocation, "");
    *request = (struct request){
        .function = operand ? operand : invocation_option(invocation, "symbol"),
        .binary = invocation_option(invocation, "dsos"),
        .style = {.is_whole = invocation_option(invocation, "whole"),
                  .shows_samples = invocation_option(invocation, "show-nr-samples"),
                  .full_names = invocation_option(invocation, "full-names") ||
                                invocation_option(invocation, "full-paths"),
                  .with_source = !invocation_option(invocation, "no-source"),
                  .with_instructions = !invocation_option(invocation, "no-instructions")},
        .is_json = invocation_option(invocation, "json"),
    };
    request->uses_pager = on_terminal && !request->is_json && !invocation_option(invocation, "no-pager");
    invocation->names.demangle = !invocation_option(invocation, "no-demangle");
    if (!annotating_parse(invocation, &request->options, error))
        return false;
    request->options.without_source = !request->style.with_source;
    request->options.without_instructions = !request->style.with_instructions;
    return terminal_parse_style(invocation, on_terminal, &request->style.style, error);
}

static bool fail_to_find(const struct request *request, const struct sampled_functions *functions,
                         struct error *error)
{
    struct buffer text = {0};
    buffer_append_string(&text, "no sample is in ");
    if (request->function)
        buffer_printf(&text, "a function called '%s'", request->function);
    else
        buffer_append_string(&text, "any known code");
    if (request->binary)
        buffer_printf(&text, " of %s", request->binary);
    for (size_t i = 0; i < MIN(functions->hottest.count, (size_t)HOTTEST_NAMED); i++)
        buffer_printf(&text, "%s%.200s", i ? ", " : "; the hottest are ", functions->hottest.items[i]->name);
    fail(error, "%s", buffer_string(&text));
    buffer_deinit(&text);
    return false;
}

static bool make_listings(const struct invocation *invocation, const struct request *request,
                          struct annotator *annotator, struct listings *listings, struct error *error)
{
    struct function_matches matches;
    find_functions(annotator_functions(annotator), request->function, request->binary, &matches);
    bool ok = matches.list.count || fail_to_find(request, annotator_functions(annotator), error);
    if (matches.is_inlined)
        warnings_add(invocation->warnings, "%s was inlined; showing %s, which has the hottest copy of it",
                     request->function, matches.list.items[0]->name);
    for (size_t i = 0; ok && i < (request->function ? matches.list.count : 1); i++) {
        array_extend(&listings->list, i + 1);
        ok = listing_init(&listings->list.items[i], annotator, matches.list.items[i], error);
        if (ok)
            annotating_warn(&listings->list.items[i], &request->options, invocation->warnings);
    }
    array_deinit(&matches.list);
    return ok;
}

static void write_json(const struct listings *listings, const struct tally *tally, struct sink *sink)
{
    struct json json = {&sink->buffer, .is_indented = true};
    json_begin_object(&json, NULL);
    json_string(&json, "unit", tally_unit(tally));
    json_unsigned(&json, "weight", tally->weight);
    json_begin_array(&json, "functions");
    array_for_each (listing, &listings->list)
        listing_write_json(listing, &json);
    json_end_array(&json);
    json_end_object(&json);
}

static bool write_listings(const struct request *request, const struct listings *listings,
                           const struct tally *tally, struct sink *sink, struct error *error)
{
    const pid_t pager = request->uses_pager ? pager_start(sink) : 0;
    if (request->is_json)
        write_json(listings, tally, sink);
    for (size_t i = 0; !request->is_json && i < listings->list.count; i++) {
        buffer_append_string(&sink->buffer, i ? "\n\n" : "");
        listing_write_text(&listings->list.items[i], tally, &request->style,
                           &(struct pen){.sink = sink, .style = request->style.style}, NULL);
    }
    return pager_finish(pager, sink, error);
}

static bool annotate(const struct invocation *invocation, const struct request *request,
                     const struct tally *tally, struct sink *sink, struct error *error)
{
    struct annotator *annotator = annotator_create(tally, &request->options, invocation->warnings, error);
    struct listings listings = {0};
    const bool ok = annotator && make_listings(invocation, request, annotator, &listings, error) &&
                    write_listings(request, &listings, tally, sink, error);
    array_for_each (listing, &listings.list)
        listing_deinit(listing);
    array_deinit(&listings.list);
    annotator_destroy(annotator);
    return ok;
}

static enum exit_status run(struct invocation *invocation)
{
    struct error error;
    struct request request;
    struct sink sink;
    if (!parse_request(invocation, &request, &error))
        return invocation_misused(invocation, "%s", error.message);
    if (!invocation_open_output(invocation, false, &sink, &error))
        return invocation_failed(invocation, &error);
    invocation->names.definitions = true;
    struct counted counted;
    const bool ok = counting_read(invocation, &(struct counting){0}, &counted, &error) &&
                    annotate(invocation, &request, &counted.tally, &sink, &error);
    sink_abandon(&sink);
    const enum exit_status status =
        ok ? counting_conclude(invocation, &counted.tally) : invocation_failed(invocation, &error);
    counted_deinit(&counted);
    return status;
}

static const struct command_option own_options[] = {
    {"symbol", 's', "FUNCTION", "another way to name the function"},
    {"dsos", 'd', "BINARY", "only a function of this binary"},
    {"no-source", 0, NULL, "show only instructions, and open no source file"},
    {"no-instructions", 0, NULL, "show only source; this needs no objdump"},
    {"whole", 0, NULL, "keep the long stretches that have no samples"},
    {"show-nr-samples", 'n', NULL, "add a column with each instruction's own samples"},
    {"json", 0, NULL, "write JSON, with every instruction"},
    {"full-names", 0, NULL, "keep template arguments and folders, and cut no line"},
    {"no-demangle", 0, NULL, "keep C++, Rust and OCaml names as the linker has them"},
    {"color", 0, "[auto|always|never]",
     "when to use colour; auto means on a terminal, unless NO_COLOR is set"},
    {"no-pager", 0, NULL, "do not start $UNSPOOL_PAGER, $PAGER or less"},
    {"full-paths", 'P', NULL, NULL},
    {"print-line", 'l', NULL, NULL},
    {"source", 0, NULL, NULL},
    {"stdio", 0, NULL, NULL},
    {"stdio2", 0, NULL, NULL},
    {0},
};

const struct command command_annotate = {
    .name = "annotate",
    .rank = 12,
    .summary = "show a function's source and instructions, with the share of each",
    .usage = "[OPTION...] [-i RECORDING] [FUNCTION]",
    .description =
        "Shows the source lines and then the instructions of FUNCTION, or of the hottest function. Each has "
        "its share of the function's own samples (Self), and of those together with all that the function "
        "calls (Children). Instructions stand under the chain of inlined calls that leads to them, and "
        "calls are followed by the time in each callee.\n\n"
        "The text of instructions comes from objdump: one for the recorded architecture, or llvm-objdump. "
        "Source is sought through --source-map and --source-dir, in the sysroot, at its own path and on the "
        "servers in DEBUGINFOD_URLS.",
    .examples = "# The hottest function\n"
                "unspool annotate\n"
                "# One from a board, which was built elsewhere\n"
                "unspool annotate -i board.data --sysroot root --source-map /build/app=src parse\n"
                "# In Intel's syntax\n"
                "unspool annotate -M intel parse",
    .groups = OPTIONS_INPUT | OPTIONS_FILTER | OPTIONS_WEIGHT | OPTIONS_OUTPUT | OPTIONS_SOURCE,
    .options = own_options,
    .operands = OPERANDS_NAME,
    .take_operands = take_operands,
    .run = run,
};
