/* On 32-bit ARM, the assembly wrapper around __gnu_Unwind_RaiseException saves all registers, and its callee
 * unwinds by editing them. But there are two copies of the return address, and one may be left. */
#pragma once

#include "unwind/walk/step.h"

/* A `recover` hook. */
bool recover_from_arm_wrapper(const struct snapshot_walk *walk, size_t depth, struct site *site,
                              struct step *step);
