/* Rules for sites in anonymous memory, where JIT compilers put their code. */
#pragma once

#include "unwind/sites/site.h"

void find_rules_in_generated_code(struct explorer *explorer, const struct site *site,
                                  struct candidates *candidates);
