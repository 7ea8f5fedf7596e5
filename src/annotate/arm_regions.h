/* ARM code, Thumb code and data in a function that has no mapping symbols, as in a stripped file. */
#pragma once

#include "annotate/machine_code.h"

enum arm_state {
    STATE_UNKNOWN,
    STATE_ARM,
    STATE_THUMB,
};

/* Fills the code's regions. `state` is that at its start. `module` is null for generated code. */
void arm_find_regions(struct machine_code *code, struct module *module, enum arm_state state);
