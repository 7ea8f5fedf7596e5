/* Rules for sites in anonymous memory, where JIT compilers put their code. */
#pragma once

#include "base/arena.h"
#include "unwind/sites/site.h"

/* The rules may borrow from `arena`. */
void find_rules_in_generated_code(struct explorer *explorer, struct arena *arena, const struct site *site,
                                  struct candidates *candidates);

/* What the kernel's chain makes of the site. Where nothing shows otherwise, its record counts as linked. */
enum record_state generated_record_state(struct explorer *explorer, const struct site *site);
