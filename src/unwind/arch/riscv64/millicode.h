/* Millicode is called with its return address in t0, and goes straight to "jr t0". It leaves ra alone, and
 * may leave sp changed: __riscv_save_N, which -msave-restore calls, builds its caller's frame. clang's
 * outlined code and Go's Duff's devices are called so too. */
#pragma once

#include "unwind/analysis/machine.h"

/* Runs from `at` to the end of millicode, where `machine` is left. False if that is not what lies there. */
bool run_millicode(const struct code *code, struct position at, struct machine *machine);

/* If `instruction` is a jump that links t0, makes it a call; of millicode, an inlined one. */
void inline_millicode(const struct code *code, struct instruction *instruction);
