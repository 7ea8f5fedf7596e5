/* The line table of one function in a jitdump. It is read only when a line is asked for. */
#pragma once

#include "jit/jitdump.h"

/* The source of the byte at `offset` in the function. */
bool jitdump_find_line(const struct jitdump *dump, const struct code_version *version, uint64_t offset,
                       struct span *file, uint32_t *line);
