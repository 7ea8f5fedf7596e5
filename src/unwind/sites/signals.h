/* The trampolines through which signal handlers return. Not all have unwind tables, so they go by their code.
 */
#pragma once

#include "unwind/sites/site.h"

/* The trampoline that starts at `address`, or that an interrupted frame is in the middle of; else null. */
const struct signal_trampoline *find_trampoline(const struct code *code, uint64_t address,
                                                bool is_interrupted);

/* Where the signal's frame keeps a register, which must be one that it keeps. */
struct location signal_context_slot(const struct architecture *architecture,
                                    const struct signal_trampoline *trampoline, unsigned number);
void make_signal_rule(const struct architecture *architecture, const struct signal_trampoline *trampoline,
                      struct rule *rule);
void add_signal_rule(const struct architecture *architecture, const struct signal_trampoline *trampoline,
                     struct candidates *candidates);
