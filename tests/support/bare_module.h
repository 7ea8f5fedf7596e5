/* A module for the unwinder that is just an image, mapped alone at the addresses of its file offsets. */
#pragma once

#include "unwind/task.h"

struct bare_module {
    struct module module;
    const struct elf_image *image;
};

/* Borrows the image. Release with module_deinit(). */
void bare_module_init(struct bare_module *bare, const struct elf_image *image);
/* One without registers. */
struct task bare_module_task(struct bare_module *bare);
