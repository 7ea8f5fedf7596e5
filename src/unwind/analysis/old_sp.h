/* Hand-written vector code aligns sp without a frame pointer, and so must keep the old sp, or the distance to
 * it, elsewhere. Once a path brings that back, its machine tells sp in terms of REGISTER_OLD_SP. */
#pragma once

#include "unwind/analysis/explorer.h"

/* explorer_execute(), for an exploration that began at `origin`. */
void execute_with_old_sp(struct explorer *explorer, struct position origin);

/* The location of a sum that is based on REGISTER_OLD_SP. */
struct location old_sp_location(const struct machine *machine, struct value sum);
