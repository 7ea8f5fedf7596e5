/* Go's table of functions, as a source of rules. It tells only the size of a frame: runtimes/go.c knows where
 * that is not enough. */
#pragma once

#include "elf/go/pclntab.h"
#include "unwind/rule.h"

enum {
    MAX_GO_FRAME_SIZE = 1 << 30,
};

/* Null if the module holds no Go code. */
const struct pclntab *module_pclntab(struct module *module);

/* The rule in a frame of that size which the compiler has laid out. It is yet to be finished. */
void rule_init_from_frame_size(struct rule *rule, const struct architecture *architecture, int32_t size);
