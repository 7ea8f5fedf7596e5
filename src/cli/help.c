#include "cli/help.h"

#include "cli/messages.h"
#include "cli/option_groups.h"
#include "usage/help_text.h"
#include "usage/suggestion.h"

#include <stdio.h>
#include <unistd.h>

enum {
    COMMAND_COLUMN = 16,
};

const struct command program_description = {
    .summary = "true call stacks from Linux perf recordings",
    .usage = "COMMAND [OPTION...] [RECORDING]",
    .description = "unspool turns recordings of x86, ARM and RISC-V machines into call stacks, on any "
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

static const char *advice_for_command_of_perf(const char *name)
{
    static const char *const advice[][2] = {
        {"stat",
         "unspool samples and does not count: use 'perf stat', or 'unspool report --stats' for a recording"},
        {"data", "'unspool export' converts a recording, and 'unspool script' prints every sample"},
        {"buildid-cache", "'unspool record' fills that cache itself, and --debug-dir finds files without it"},
        {"sched", "use 'unspool record --off-cpu', then 'unspool report --weight off-cpu'"},
    };
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (strcmp(name, advice[i][0]) == 0)
            return advice[i][1];
    return NULL;
}

const struct command *command_find(const char *name)
{
    const char *advice = advice_for_command_of_perf(name);
    if (advice) {
        say("perf's '%s' is not taken: %s", name, advice);
        return NULL;
    }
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

static void append_commands(struct buffer *out)
{
    buffer_append_string(out, "\nCommands:\n");
    for (const struct command *command = NULL; (command = command_after(command));) {
        const size_t line_start = out->size;
        buffer_printf(out, "  %s", command->name);
        help_append_wrapped(out, line_start, COMMAND_COLUMN, command->summary);
    }
}

void help_append(struct buffer *out, const struct command *command)
{
    const struct command *described = command ? command : &program_description;
    char *program = command ? format_string("unspool %s", command->name) : copy_string("unspool");
    help_append_usage(out, program, described->usage, described->description);
    free(program);
    if (command)
        help_append_options(out, command_options(command));
    else
        append_commands(out);
    help_append_examples(out, described->examples);
    if (!command)
        buffer_append_string(
            out, "\n'unspool COMMAND --help' describes a command; --version gives the version.\n");
}

void version_append(struct buffer *out)
{
    buffer_append_string(out, "unspool " UNSPOOL_VERSION "\n");
}

enum exit_status help_show(struct buffer *text)
{
    return help_print("unspool", text) ? EXIT_DONE : EXIT_FAILED;
}
