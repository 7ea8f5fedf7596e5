/* The lines of /proc/kallsyms and System.map. */
#pragma once

#include "base/span.h"

struct kallsyms_line {
    uint64_t address;
    struct span name, module; /* the module's is empty for the kernel itself */
    char type;                /* as nm prints it */
};

/* Takes the next line that names a symbol off `text`. Lines end in LF. */
bool kallsyms_next(struct span *text, struct kallsyms_line *line);

/* The address of one of the kernel's own symbols. */
bool kallsyms_find(struct span text, const char *name, uint64_t *address);
