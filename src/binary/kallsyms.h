/* The lines of /proc/kallsyms and System.map, and where such files are found for the recorded kernel. */
#pragma once

#include "binary/binary_set.h"

struct kallsyms_line {
    uint64_t address;
    struct span name, module; /* the module's is empty for the kernel itself */
    char type;                /* as nm prints it */
};

/* Takes the next line that names a symbol off `text`. Lines end in LF. */
bool kallsyms_next(struct span *text, struct kallsyms_line *line);

struct kallsyms_file {
    const char *place;
    struct span text; /* lives as long as the kernel's binary */
    uint64_t slide;   /* the recorded boot's addresses less the file's */
};

/* The files that belong to `kernel`, best first; false past the last. Each is sought when first asked for. */
bool kallsyms_file_at(struct binary *kernel, size_t index, struct kallsyms_file *file);
