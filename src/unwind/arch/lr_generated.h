/* For the hooks of 64-bit architectures with a link register: generated code whose bytes are not known. */
#pragma once

#include "unwind/sites/generated_code.h"

/* An `add_unlinked_rules` hook. */
void add_link_register_rule(const struct generated_site *generated);
