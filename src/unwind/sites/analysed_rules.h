/* Puts the instruction analyses to work on a site, alone or as a check on its table. */
#pragma once

#include "unwind/sites/site.h"
#include "unwind/tables/tables.h"

struct rule_search {
    struct explorer *explorer;
    struct arena *arena;
    struct site *site;
    const struct site_code *located;
    struct candidates *candidates;
    struct isa_candidates isas;
    bool uses_tables;              /* those of the calls that the code leads to */
    const struct rule *table_rule; /* of the site itself, or null */
    struct table_entry table_entry;
};

void add_analysed_rules(const struct rule_search *search);
/* From the start of its table entry alone, with no look at the code ahead. */
void add_rule_from_start(const struct rule_search *search);

/* A `doubts_table` hook for tables that are true only at calls, and not at all of those: exidx describes
 * neither prologues nor epilogues, and clang's tables are wrong around outlined code. */
bool doubts_table_outside_calls(const struct rule_search *search);

/* A `check_cfi` hook for CFI that may be true only from the end of a prologue to an epilogue, as is clang
 * 14's on both ARM architectures. */
void check_cfi_of_epilogues(const struct rule_search *search, struct position at, enum confidence cap);
