/* Lays a kernel's symbols, from a list or from vmlinux, over the place where the recording saw the kernel. */
#pragma once

#include "elf/image.h"

/* What the recording says. Zero where it does not. */
struct kernel_mapping {
    const char *reference_symbol; /* such as "_text" */
    uint64_t load_address;        /* of that symbol */
    uint64_t size;
};

struct kernel_layout {
    bool is_placed;      /* both know the symbol at which the kernel starts */
    bool is_other_build; /* they disagree on where it starts or ends */
    uint64_t slide;      /* the recorded boot's addresses less those of the symbols */
};

struct kernel_layout kernel_layout_of_kallsyms(struct kernel_mapping kernel, struct span text);
/* `image` may be null. */
struct kernel_layout kernel_layout_of_vmlinux(struct kernel_mapping kernel, const struct elf_image *image);

/* Whether a symbol of this name marks the end of the kernel or of a part of it. */
bool is_kernel_end_mark(struct span name);
