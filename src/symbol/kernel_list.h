/* The symbols of one kallsyms or System.map, by the addresses that it gives. A zeroed list is empty. */
#pragma once

#include "base/intern.h"

struct kernel_list {
    ARRAY(struct kernel_entry) entries;
    struct interner modules;
    ARRAY(uint64_t) module_starts; /* the page of each module's first function */
    uint64_t last_own_address;     /* of any symbol that is no module's */
    bool is_unsorted;
};

struct kernel_function {
    struct span name, module; /* the module's is empty for the kernel itself */
    uint64_t start;
};

/* `text` is borrowed for the life of the list. */
void kernel_list_add(struct kernel_list *list, struct span text);
void kernel_list_deinit(struct kernel_list *list);

/* The last symbol at or before `address`, if that is a function. */
bool kernel_list_find(struct kernel_list *list, uint64_t address, struct kernel_function *function);
bool kernel_list_module_start(const struct kernel_list *list, struct span module, uint64_t *start);
