/* The options that commands share: a table for each enum option_group. options.c gives them their meaning. */
#pragma once

#include "cli/command.h"

/* The command's own options, and the shared ones that it takes. */
struct option_table command_options(const struct command *command);
