/* The recordings of each side of `diff`, where their files are, and reading them. */
#pragma once

#include "cli/command.h"
#include "compare/comparison.h"

/* The command's `take_operands`. */
bool sides_take_operands(struct invocation *invocation, struct error *error);

/* Adds each recording in turn, and holds only one open. */
bool sides_read(const struct invocation *invocation, struct comparison *comparison, struct error *error);
