/* The options that commands share, and what a command's arguments mean. */
#pragma once

#include "cli/command.h"
#include "cli/values.h"

/* The command's own options, and the shared ones that it takes. */
struct option_table command_options(const struct command *command);

/* What the arguments ask for besides the invocation itself. */
struct parsed_extras {
    bool wants_help;
    ARRAY(const char *) sysroots, debug_dirs;
};

/* `arguments` follow the command's name, and end in a null one. */
bool options_parse(char **arguments, struct invocation *invocation, struct parsed_extras *extras,
                   struct error *error);
