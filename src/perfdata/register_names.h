/* perf's names for the bits of a mask of sampled registers. */
#pragma once

#include "base/arch.h"

/* Null if the architecture has no such register. */
const char *register_name(enum arch arch, unsigned bit);
