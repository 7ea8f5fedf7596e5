/* Lays a kernel's symbols, from a list or from vmlinux, over the place where the recording saw the kernel. */
#pragma once

#include "binary/binary.h"

/* The address of one of the kernel's own symbols. */
typedef bool kernel_symbol_finder(const void *symbols, const char *name, uint64_t *address);

struct kernel_layout {
    bool is_placed;      /* both know the symbol at which the kernel starts */
    bool is_other_build; /* they disagree on where it starts or ends */
    uint64_t slide;      /* the recorded boot's addresses less those of the symbols */
};

struct kernel_layout kernel_layout_of(const struct binary_identity *kernel, kernel_symbol_finder *find,
                                      const void *symbols);

/* Whether a symbol of this name marks the end of the kernel or of a part of it. */
bool is_kernel_end_mark(struct span name);
