/* What the files of this folder share. */
#pragma once

#include "unwind/analysis/hooks.h"
#include "unwind/sites/hooks.h"
#include "unwind/walk/hooks.h"

extern const struct analysis_hooks x86_64_analysis;
extern const struct site_hooks x86_64_sites;
extern const struct chain_hooks x86_64_chains;

void x86_64_add_unlinked_rules(const struct generated_site *generated);
enum record_state x86_64_record_state_without_code(const struct generated_site *generated);
