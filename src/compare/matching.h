/* From the frames that each side has shown to the functions of both. */
#pragma once

#include "compare/binary_pairs.h"

/* Fills the comparison's `functions`, and rewrites its stacks to hold them. Returns the pair of each
 * function's binary; free that. */
uint32_t *match_functions(struct comparison *comparison, const struct binary_pairs *pairs);
