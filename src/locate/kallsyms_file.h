/* Where a copy of /proc/kallsyms or a System.map is found for the recorded kernel. */
#pragma once

#include "kernel/kallsyms.h"
#include "locate/binary_set.h"

struct kallsyms_file {
    const char *place;
    struct span text; /* lives as long as the kernel's binary */
    uint64_t slide;   /* the recorded boot's addresses less the file's */
};

/* The files that belong to `kernel`, best first; false past the last. Each is sought when first asked for. */
bool kallsyms_file_at(struct binary *kernel, size_t index, struct kallsyms_file *file);
