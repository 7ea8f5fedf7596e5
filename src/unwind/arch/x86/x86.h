/* x86-64 and i386, which differ in little but their descriptors. What the files of this folder share. */
#pragma once

#include "unwind/analysis/hooks.h"
#include "unwind/sites/hooks.h"
#include "unwind/walk/hooks.h"

extern const struct analysis_hooks x86_64_analysis, i386_analysis;
extern const struct site_hooks x86_64_sites, i386_sites;
extern const struct chain_hooks x86_chains;

/* For the hooks `read_in_context` and `refine`. */
void i386_inline_helper(const struct code *code, struct position at, struct instruction *instruction);
void i386_follow_popped_arguments(struct explorer *explorer);

void x86_add_unlinked_rules(const struct generated_site *generated);
enum record_state x86_record_state_without_code(const struct generated_site *generated);
