/* The vDSO has no file on the target, so a sysroot lacks it; and perf cannot save the 32-bit one of an arm64
 * kernel. But its frames are small, and it is entered only by calls through a pointer or a stub. */
#pragma once

#include "unwind/walk/step.h"

/* Takes the nearest such return address, if the walk reaches its root from there and no rival's does. Skips
 * calls within the vDSO. */
struct step leave_missing_vdso(const struct walk *walk, size_t depth, const struct site *site);
