/* Chooses among the sources of rules for a site in a file. */
#pragma once

#include "unwind/sites/site.h"

/* Also notes where the site's call leads. */
enum site_role find_role_in_file(struct site *site, const struct site_code *located);

void find_rules_in_file(struct explorer *explorer, struct site *site, const struct site_code *located,
                        struct candidates *candidates);

/* For when those rules have led nowhere: what the instructions say, whatever the tables do. */
void find_second_opinion(struct explorer *explorer, const struct site *site, const struct site_code *located,
                         struct candidates *candidates);
