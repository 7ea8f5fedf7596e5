/* Chooses among the sources of rules for a site in a file. */
#pragma once

#include "unwind/sites/site.h"

/* Sets the site's role, and notes where its call leads. */
void classify_in_file(const struct site_context *context);

void find_rules_in_file(const struct site_context *context, struct candidates *candidates);

/* For when those rules have led nowhere: what the instructions say, whatever the tables do. */
void find_rules_without_tables(const struct site_context *context, struct candidates *candidates);
