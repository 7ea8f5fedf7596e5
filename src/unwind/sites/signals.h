/* The trampolines through which signal handlers return. Not all have unwind tables, so they go by their code.
 */
#pragma once

#include "unwind/sites/site.h"

/* The trampoline that starts at `address`, or that an interrupted frame is in the middle of; else null. */
const struct signal_trampoline *find_trampoline(const struct code *code, uint64_t address,
                                                bool is_interrupted);

/* How far the code at `at` runs straight to the end of a system call that sends or unblocks a signal; else
 * zero. */
uint16_t distance_to_own_signal(const struct code *code, struct position at);

void add_signal_rule(const struct architecture *architecture, const struct signal_trampoline *trampoline,
                     struct candidates *candidates);
