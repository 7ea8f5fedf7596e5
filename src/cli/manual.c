/* Manual pages, in roff. */
#include "cli/help.h"
#include "cli/option_groups.h"
#include "usage/help_text.h"

static void append_escaped(struct buffer *out, struct span text)
{
    if (!text.data)
        return;
    if (text.size && text.data[0] == '.')
        buffer_append_string(out, "\\&");
    for (size_t i = 0; i < text.size; i++) {
        const char *escape = text.data[i] == '-'    ? "\\-"
                             : text.data[i] == '\\' ? "\\e"
                             : text.data[i] == '\'' ? "\\(aq"
                             : text.data[i] == '~'  ? "\\(ti"
                                                    : NULL;
        if (escape)
            buffer_append_string(out, escape);
        else
            buffer_append(out, &text.data[i], 1);
    }
}

static void append_paragraphs(struct buffer *out, const char *text)
{
    while (*text) {
        const struct span line = help_take_line(&text);
        append_escaped(out, line);
        buffer_append_string(out, line.size ? "\n" : ".PP\n");
    }
}

static void append_option(struct buffer *out, const struct command_option *option)
{
    buffer_append_string(out, ".TP\n");
    if (option->letter)
        buffer_printf(out, "\\fB\\-%c\\fR, ", option->letter);
    buffer_append_string(out, "\\fB\\-\\-");
    append_escaped(out, span_of_string(option->name));
    if (option->argument) {
        const bool is_optional = option_argument_is_optional(option);
        buffer_append_string(out, is_optional ? "\\fR\\fI[=" : "\\fR \\fI");
        append_escaped(out, span_of_string(option->argument + is_optional));
    }
    buffer_append_string(out, "\\fR\n");
    append_paragraphs(out, option->help);
}

static void append_options(struct buffer *out, const struct command *command)
{
    buffer_append_string(out, ".SH OPTIONS\n");
    for (struct option_walk walk = {.table = command_options(command)}; options_next_listed(&walk);) {
        if (walk.starts_title && strcmp(walk.section.title, "Options") != 0)
            buffer_printf(out, ".SS %s\n", walk.section.title);
        append_option(out, walk.option);
    }
}

static void append_overview(struct buffer *out)
{
    buffer_append_string(out, ".SH COMMANDS\n");
    for (const struct command *command = NULL; (command = command_after(command));) {
        buffer_printf(out, ".TP\n.BR unspool\\-%s (1)\n", command->name);
        append_paragraphs(out, command->summary);
    }
    buffer_append_string(
        out,
        ".SH EXIT STATUS\n0 when done, 1 after a failure, 2 for wrong usage, and 3 if\n"
        ".B diff \\-\\-fail\\-above\nfound growth.\n"
        ".SH ENVIRONMENT\n"
        ".TP\n.B DEBUGINFOD_URLS\nServers to ask for binaries and debug files.\n"
        ".TP\n.B PERF_BUILDID_DIR\nThis host's build\\-id cache, searched after any \\-\\-buildid\\-dir.\n"
        ".TP\n.B TMPDIR\nWhere archives are unpacked and streams are copied (default: /var/tmp).\n"
        ".TP\n.BR UNSPOOL_PAGER \", \" PAGER\nThe pager for reports; empty for none.\n"
        ".TP\n.B UNSPOOL_RECORDERS\nThe folder of the static recorders that \\-\\-ssh sends.\n"
        ".TP\n.B NO_COLOR\nTurns colour off.\n");
}

void manual_append(struct buffer *out, const struct command *command)
{
    const struct command *described = command ? command : &program_description;
    const char *name = command ? command->name : "", *dash = command ? "\\-" : "";
    buffer_printf(out,
                  ".TH unspool%s%s 1 \"\" \"unspool " UNSPOOL_VERSION "\" \"User Commands\"\n.nh\n.ad l\n",
                  dash, name);
    buffer_printf(out, ".SH NAME\nunspool%s%s \\- ", dash, name);
    append_paragraphs(out, described->summary);
    buffer_printf(out, ".SH SYNOPSIS\n.B unspool %s\n", name);
    append_paragraphs(out, described->usage);
    buffer_append_string(out, ".SH DESCRIPTION\n");
    append_paragraphs(out, described->description);
    if (command)
        append_options(out, command);
    else
        append_overview(out);
    buffer_append_string(out, ".SH EXAMPLES\n");
    for (const char *text = described->examples; *text;) {
        const struct span line = help_take_line(&text);
        const bool explains = span_starts_with(line, span_of_string("# "));
        buffer_append_string(out, explains ? ".PP\n" : ".RS 4\n.EX\n");
        append_escaped(out, span_from(line, explains ? 2 : 0));
        buffer_append_string(out, explains ? ":\n" : "\n.EE\n.RE\n");
    }
    buffer_printf(out, ".SH SEE ALSO\n%s.BR perf\\-record (1)\n", command ? ".BR unspool (1),\n" : "");
}
