/* From a command's arguments to its invocation. */
#pragma once

#include "cli/command.h"

/* What the arguments ask for besides the invocation itself. */
struct parsed_extras {
    bool wants_help;
    ARRAY(const char *) sysroots, debug_dirs;
};

/* `arguments` follow the command's name, and end in a null one. */
bool options_parse(char **arguments, struct invocation *invocation, struct parsed_extras *extras,
                   struct error *error);
