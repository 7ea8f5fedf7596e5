/* For the chain hooks of architectures on which every return goes through the link register. */
#pragma once

#include "unwind/walk/hooks.h"

/* An `lr_is_caller` hook. After a call, such a register points into the function that made the call. */
static inline bool lr_is_always_caller(const struct site *interrupted, const struct site *returns_to)
{
    (void)interrupted;
    (void)returns_to;
    return true;
}
