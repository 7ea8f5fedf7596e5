/* The modules that the running kernel has loaded. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct kernel_module {
    uint64_t start, size;
    char name[64];
};

typedef ARRAY(struct kernel_module) module_list;

/* By address. Empty if /proc/modules is missing or hides the addresses. */
module_list kernel_modules_read(void);
/* The one that holds `address`, or null. */
const struct kernel_module *kernel_modules_find(const module_list *modules, uint64_t address);
