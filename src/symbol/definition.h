/* What tells a function from others of the same linkage name. Its parts and inlined copies share it. */
#pragma once

#include <stdint.h>

/* Zero where unknown. */
struct definition {
    const char *file;
    uint32_t line;
    uint32_t serial; /* where there is no DWARF: a number that a namesake in the binary does not have */
};
