/* Whether a function has linked its frame record at a site, which decides what the kernel's chain leaves out.
 */
#pragma once

#include "unwind/sites/site.h"

/* Sets the site's `record_state` and what goes with it. The site must have its rules. */
void examine_frame_record(const struct site_context *context);

/* Whether the rule itself finds the caller through the record. */
bool rule_goes_through_record(const struct rule *rule, const struct record_layout *record);
