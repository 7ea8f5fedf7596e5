#include "cli/help.h"

static enum exit_status run(struct invocation *invocation)
{
    const struct command *command = NULL;
    if (invocation->operand && !(command = command_find(invocation->operand)))
        return EXIT_USAGE;
    const char *format = invocation_option(invocation, "format");
    struct buffer text = {0};
    if (!format || strcmp(format, "text") == 0)
        help_append(&text, command);
    else if (strcmp(format, "man") == 0)
        manual_append(&text, command);
    else if (strcmp(format, "bash") == 0)
        completion_append_bash(&text);
    else if (strcmp(format, "zsh") == 0)
        completion_append_zsh(&text);
    else
        return invocation_misused(invocation, "--format takes text, man, bash or zsh, not '%s'", format);
    return help_show(&text);
}

static const struct command_option own_options[] = {
    {"format", 0, "text|man|bash|zsh", "plain text, a manual page, or completion for that shell"},
    {0},
};

const struct command command_help = {
    .name = "help",
    .rank = 1000,
    .summary = "describe a command; also as a manual page or shell completion",
    .usage = "[OPTION...] [COMMAND]",
    .description = "Describes a command, or without one, lists them all.",
    .examples = "# Read a manual page without installing it\n"
                "unspool help --format man report | man -l -\n"
                "# Turn on completion in this shell\n"
                "source <(unspool help --format bash)",
    .options = own_options,
    .operands = OPERANDS_COMMAND,
    .run = run,
};
