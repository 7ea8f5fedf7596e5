/* For runtimes that make a rule in the middle of a walk. */
#pragma once

#include "unwind/walk/step.h"

/* try_rule() with a lasting copy of the finished `rule`. Such steps are rare, so it is not inlined. */
struct step try_new_rule(const struct snapshot_walk *walk, size_t depth, const struct rule *rule,
                         enum confidence confidence);
