/* What is checked of an invocation's files before any command reads or writes one. */
#pragma once

#include "cli/command.h"

/* Fails if the output is one of the inputs, or if a recording is to come from a terminal. */
bool check_files(const struct invocation *invocation, struct error *error);
