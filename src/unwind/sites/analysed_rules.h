/* Puts the instruction analyses to work on a site, alone or as a check on its table. */
#pragma once

#include "unwind/sites/site.h"
#include "unwind/tables/tables.h"

struct inquiry {
    struct explorer *explorer;
    const struct site *site;
    const struct site_code *located;
    struct candidates *candidates;
    bool uses_tables;              /* those of the calls that the code leads to */
    const struct rule *table_rule; /* of the site itself, or null */
    struct table_entry table_entry;
};

void add_analysed_rules(const struct inquiry *inquiry);
/* From the start of its table entry alone, with no look at the code ahead. */
void add_rule_from_start(const struct inquiry *inquiry);
void add_root_rule(const struct architecture *architecture, struct candidates *candidates);
