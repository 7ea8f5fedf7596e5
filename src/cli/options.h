/* The options that commands share, and the parser of a command's arguments. */
#pragma once

#include "cli/command.h"
#include "cli/values.h"

struct option_section {
    const char *title;
    unsigned group; /* enum option_group; zero for those of every command */
    const struct command_option *options;
};

/* Steps through the command's own options and then the shared ones that it takes. `*position` starts at 0. */
bool options_next_section(const struct command *command, size_t *position, struct option_section *section);

/* What the arguments ask for besides the invocation itself. */
struct parsed_extras {
    bool wants_help;
    ARRAY(const char *) debug_dirs;
    ARRAY(struct time_share) time_shares;
};

/* `arguments` follow the command's name, and end in a null one. */
bool options_parse(char **arguments, struct invocation *invocation, struct parsed_extras *extras,
                   struct error *error);
