/* The trampolines through which signal handlers return. Not all have unwind tables, so they go by their code.
 */
#pragma once

#include "unwind/sites/site.h"

/* The trampoline that starts at `address`, or that an interrupted frame is in the middle of; else null. */
const struct signal_trampoline *find_trampoline(const struct code *code, uint64_t address,
                                                bool is_interrupted);

void add_signal_rule(const struct architecture *architecture, const struct signal_trampoline *trampoline,
                     struct candidates *candidates);
