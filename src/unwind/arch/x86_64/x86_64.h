/* What the files of this folder share. */
#pragma once

#include "unwind/analysis/hooks.h"
#include "unwind/sites/hooks.h"
#include "unwind/walk/hooks.h"

extern const struct analysis_hooks x86_64_analysis;
extern const struct site_hooks x86_64_sites;
extern const struct chain_hooks x86_64_chains;

/* Whether the chain's next entry, which leads to `next`, is the direct caller of a function without a record.
 */
bool x86_64_uprobe_added_caller(const struct chain_walk *walk, struct site *next);
/* Whether the function that `site` calls might be entered again with no other frame record in between. */
bool x86_64_callee_may_recurse(struct arena *arena, struct site *site);

void x86_64_add_unlinked_rules(const struct generated_site *generated);
enum record_state x86_64_record_state_without_code(const struct generated_site *generated);
