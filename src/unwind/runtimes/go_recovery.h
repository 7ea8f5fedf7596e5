/* Until Go 1.21, runtime.recovery resumed a function with the frame pointer of the panic that was over. */
#pragma once

#include "elf/go/pclntab.h"
#include "unwind/analysis/code.h"

/* Whether `function` gets to `address` only in that way, and has yet to load its caller's frame pointer. */
bool go_has_stale_pointer(const struct code *code, const struct pclntab *table,
                          const struct go_function *function, uint64_t address);
