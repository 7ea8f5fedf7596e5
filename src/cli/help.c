#include "cli/help.h"

#include "base/file.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/suggestion.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WIDTH = 80,
    OPTION_COLUMN = 26,
    COMMAND_COLUMN = 14,
};

const struct command program_description = {
    .summary = "true call stacks from Linux perf recordings",
    .usage = "COMMAND [OPTION...] [RECORDING]",
    .description =
        "unspool turns recordings of x86-64, arm64 and 32-bit ARM machines into call stacks, on any "
        "of them. A stack that cannot be finished says so, and 'unspool doctor' says why.",
    .examples = "# Record a program, and see where its time goes\n"
                "unspool record -- ./server\n"
                "unspool report\n"
                "# Draw a recording from a board, with a copy of the board's files\n"
                "unspool flamegraph --sysroot rootfs -o flame.html board.data",
};

const struct command *command_after(const struct command *command)
{
    const struct command *next = NULL;
    for (const struct command *const *each = all_commands; *each; each++) {
        if ((!command || (*each)->rank > command->rank) && (!next || (*each)->rank < next->rank))
            next = *each;
    }
    return next;
}

const struct command *command_find(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct command *const *each = all_commands; *each; each++) {
        if (strcmp((*each)->name, name) == 0)
            return *each;
        suggestion_consider(&suggestion, (*each)->name);
    }
    if (suggestion.best)
        say("unknown command '%s'; did you mean '%s'?", name, suggestion.best);
    else if (name[0] == '-')
        say("a command must come before '%s'", name);
    else if (access(name, F_OK) == 0)
        say("'%s' is not a command; did you mean 'unspool report %s'?", name, name);
    else
        say("unknown command '%s'", name);
    fputs("Try 'unspool --help'.\n", stderr);
    return NULL;
}

struct span help_take_line(const char **text)
{
    const struct span line = {(const uint8_t *)*text, strcspn(*text, "\n")};
    *text += line.size + ((*text)[line.size] == '\n');
    return line;
}

/* Fills lines from `indent` on. The current line began at `line_start`. */
static void append_wrapped(struct buffer *out, size_t line_start, size_t indent, const char *text)
{
    bool starts_line = true;
    while (*text) {
        const size_t length = strcspn(text, " \n"), column = out->size - line_start;
        if (starts_line ? column && column + 2 > indent : column + 1 + length > WIDTH) {
            buffer_append_char(out, '\n');
            line_start = out->size;
            starts_line = true;
        }
        buffer_fill(out, ' ', starts_line ? indent - (out->size - line_start) : 1);
        buffer_append(out, text, length);
        text += length;
        starts_line = *text == '\n';
        if (starts_line) {
            buffer_append_char(out, '\n');
            line_start = out->size;
        }
        text += *text != 0;
    }
    if (!starts_line)
        buffer_append_char(out, '\n');
}

static void append_option(struct buffer *out, const struct command_option *option)
{
    const size_t line_start = out->size;
    if (option->letter)
        buffer_printf(out, "  -%c, --%s", option->letter, option->name);
    else
        buffer_printf(out, "      --%s", option->name);
    if (option_argument_is_optional(option))
        buffer_printf(out, "[=%s", option->argument + 1);
    else if (option->argument)
        buffer_printf(out, " %s", option->argument);
    append_wrapped(out, line_start, OPTION_COLUMN, option->help);
}

static void append_options(struct buffer *out, const struct command *command)
{
    for (struct option_walk walk = {.command = command}; options_next_listed(&walk);) {
        if (walk.starts_title)
            buffer_printf(out, "\n%s:\n", walk.title);
        append_option(out, walk.option);
    }
}

static void append_commands(struct buffer *out)
{
    buffer_append_string(out, "\nCommands:\n");
    for (const struct command *command = NULL; (command = command_after(command));) {
        const size_t line_start = out->size;
        buffer_printf(out, "  %s", command->name);
        append_wrapped(out, line_start, COMMAND_COLUMN, command->summary);
    }
}

void help_append(struct buffer *out, const struct command *command)
{
    const struct command *described = command ? command : &program_description;
    buffer_printf(out, "Usage: unspool %s%s%s\n\n", command ? command->name : "", command ? " " : "",
                  described->usage);
    append_wrapped(out, out->size, 0, described->description);
    if (command)
        append_options(out, command);
    else
        append_commands(out);
    buffer_append_string(out, "\nExamples:\n");
    for (const char *text = described->examples; *text;) {
        const struct span line = help_take_line(&text);
        buffer_printf(out, "  %.*s\n", (int)line.size, (const char *)line.data);
    }
    if (!command)
        buffer_append_string(
            out, "\n'unspool COMMAND --help' describes a command; --version gives the version.\n");
}

void version_append(struct buffer *out)
{
    buffer_append_string(out, "unspool " UNSPOOL_VERSION "\n");
}

enum exit_status help_print(struct buffer *text)
{
    const bool written = file_write_all(STDOUT_FILENO, buffer_span(text));
    if (!written)
        say("cannot write standard output: %s", strerror(errno));
    buffer_deinit(text);
    return written ? EXIT_DONE : EXIT_FAILED;
}
