/* Completion scripts for bash and zsh. An option's argument decides what is offered after it. */
#include "cli/help.h"
#include "cli/option_groups.h"

#include <ctype.h>

static bool takes(const struct command_option *option, const char *argument)
{
    return strstr(option->argument, argument);
}

/* The plain words of "a|b|c", with blanks between them. */
static void append_choices(struct buffer *out, const char *argument)
{
    if (!strchr(argument, '|'))
        return;
    for (const char *at = argument + (argument[0] == '['); *at;) {
        size_t length = 0;
        while (islower((unsigned char)at[length]) || isdigit((unsigned char)at[length]) || at[length] == '-')
            length++;
        buffer_append(out, at, length);
        at += strcspn(at, "|");
        buffer_append_string(out, *at ? " " : "");
        at += *at != 0;
    }
}

static void append_command_names(struct buffer *out)
{
    for (const struct command *command = NULL; (command = command_after(command));)
        buffer_printf(out, "%s ", command->name);
}

static void append_bash_command(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "    %s)\n        case $previous in\n", command->name);
    for (struct option_walk walk = {.table = command_options(command)}; options_next_listed(&walk);) {
        const struct command_option *option = walk.option;
        if (!option->argument || takes(option, "FILE"))
            continue;
        buffer_printf(out, "        --%s", option->name);
        if (option->letter)
            buffer_printf(out, " | -%c", option->letter);
        buffer_append_string(out, takes(option, "DIR") ? ") offer=(-d" : ") offer=(-W '");
        append_choices(out, option->argument);
        buffer_append_string(out, takes(option, "DIR") ? ") ;;\n" : "') ;;\n");
    }
    buffer_append_string(out, "        esac\n        [[ $word != -* ]] || offer=(-W '");
    for (struct option_walk walk = {.table = command_options(command)}; options_next_listed(&walk);)
        buffer_printf(out, "--%s ", walk.option->name);
    buffer_append_string(out, "')\n        ;;\n");
}

void completion_append_bash(struct buffer *out)
{
    buffer_append_string(out, "# bash completion for unspool\n"
                              "_unspool() {\n"
                              "    local word=$2 previous=$3 offer=(-f)\n"
                              "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                              "    [[ $COMP_CWORD != 1 && $previous != help ]] || offer=(-W '");
    append_command_names(out);
    buffer_append_string(out, "--help --version')\n    ((COMP_CWORD == 1)) || case ${COMP_WORDS[1]} in\n");
    for (const struct command *command = NULL; (command = command_after(command));)
        append_bash_command(out, command);
    buffer_append_string(out, "    esac\n"
                              "    [[ ${offer[0]} == -W ]] || compopt -o filenames 2>/dev/null\n"
                              "    mapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\")\n"
                              "}\n"
                              "complete -F _unspool unspool\n");
}

/* For the inside of single quotes, with `specials` escaped for the completion system. */
static void append_zsh_quoted(struct buffer *out, const char *text, const char *specials)
{
    for (; *text; text++) {
        if (*text == '\'')
            buffer_append_string(out, "'\\'");
        else if (strchr(specials, *text))
            buffer_append_char(out, '\\');
        buffer_append_char(out, *text);
    }
}

static void append_zsh_option(struct buffer *out, const struct command_option *option)
{
    /* An optional argument is completed only in its option's own word. */
    const bool is_optional = option_argument_is_optional(option);
    const char *after_letter = is_optional ? "-" : option->argument ? "+" : "";
    const char *after_name = is_optional ? "=-" : option->argument ? "=" : "";
    buffer_append_string(out, "            '*'");
    if (option->letter)
        buffer_printf(out, "{-%c%s,", option->letter, after_letter);
    buffer_printf(out, "--%s%s%s'[", option->name, after_name, option->letter ? "}" : "");
    append_zsh_quoted(out, option->help, "[]\\");
    buffer_append_char(out, ']');
    if (option->argument) {
        buffer_printf(out, "%s:%s:", is_optional ? ":" : "", option->name);
        if (takes(option, "FILE") || takes(option, "DIR")) {
            buffer_append_string(out, takes(option, "DIR") ? "_files -/" : "_files");
        } else {
            buffer_append_char(out, '(');
            append_choices(out, option->argument);
            buffer_append_char(out, ')');
        }
    }
    buffer_append_string(out, "' \\\n");
}

static const char *zsh_operands(const struct command *command)
{
    static const char *const specifications[] = {
        [OPERANDS_RECORDINGS] = "*:recording:_files",
        [OPERANDS_PROGRAM] = "*::command:_normal",
        [OPERANDS_COMMAND] = "1:command:{_describe command subcommands}",
        [OPERANDS_NAME] = "1:name: ",
    };
    const bool takes_several = command->groups & OPTIONS_SEVERAL || command->take_operands;
    return command->operands == OPERANDS_RECORDINGS && !takes_several ? "1:recording:_files"
                                                                      : specifications[command->operands];
}

void completion_append_zsh(struct buffer *out)
{
    buffer_append_string(out, "#compdef unspool\n\nlocal -a subcommands=(\n");
    for (const struct command *command = NULL; (command = command_after(command));) {
        buffer_printf(out, "    '%s:", command->name);
        append_zsh_quoted(out, command->summary, "");
        buffer_append_string(out, "'\n");
    }
    buffer_append_string(out, ")\n"
                              "if ((CURRENT == 2)); then\n"
                              "    _describe command subcommands\n"
                              "    return\n"
                              "fi\n"
                              "shift words\n"
                              "((CURRENT--))\n"
                              "case $words[1] in\n");
    for (const struct command *command = NULL; (command = command_after(command));) {
        buffer_printf(out, "    %s)\n        _arguments -s -S \\\n", command->name);
        for (struct option_walk walk = {.table = command_options(command)}; options_next_listed(&walk);)
            append_zsh_option(out, walk.option);
        buffer_printf(out, "            '%s'\n        ;;\n", zsh_operands(command));
    }
    buffer_append_string(out, "esac\n");
}
