/* Whether an interrupted 32-bit ARM task was running ARM or Thumb code. No kernel samples that. */
#pragma once

#include "unwind/analysis/code.h"

/* Fills `positions` with each reading of `address` that is plausible, the likelier first, and counts them. */
size_t plausible_positions(const struct code *code, uint64_t address, struct position positions[2]);
