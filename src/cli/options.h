/* The options that commands share, and the parser of a command's arguments. */
#pragma once

#include "cli/command.h"
#include "cli/values.h"

static inline bool option_argument_is_optional(const struct command_option *option)
{
    return option->argument && option->argument[0] == '[';
}

/* Zeroed but for `command`, it stands before the first of that command's options. */
struct option_walk {
    const struct command *command;
    const struct command_option *option;
    const char *title; /* under which it is listed */
    bool starts_title;
    unsigned group; /* enum option_group; zero for the command's own, and for --help */
    size_t next_section;
};

/* Steps through the command's own options, and then the shared ones that it takes. */
bool options_next_listed(struct option_walk *walk);

/* What the arguments ask for besides the invocation itself. */
struct parsed_extras {
    bool wants_help;
    ARRAY(const char *) debug_dirs;
    ARRAY(struct time_share) time_shares;
};

/* `arguments` follow the command's name, and end in a null one. */
bool options_parse(char **arguments, struct invocation *invocation, struct parsed_extras *extras,
                   struct error *error);
