/* The descriptions of the commands, as --help, as manual pages and as shell completion. */
#pragma once

#include "cli/command.h"

/* What the overview and unspool(1) say, in the form of a command. */
extern const struct command program_description;

/* The command of the next higher rank, the first for null, and null after the last. */
const struct command *command_after(const struct command *command);
/* Null, after a message with a suggestion, if there is none. */
const struct command *command_find(const char *name);

/* A null `command` stands for the program as a whole. */
void help_append(struct buffer *out, const struct command *command);
void manual_append(struct buffer *out, const struct command *command);
void completion_append_bash(struct buffer *out);
void completion_append_zsh(struct buffer *out);
void version_append(struct buffer *out);

/* Writes `text` to standard output, and releases it. */
enum exit_status help_show(struct buffer *text);
