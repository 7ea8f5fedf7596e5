/* Whether a function has linked its frame record at a site, which decides what the kernel's chain leaves out.
 */
#pragma once

#include "unwind/sites/site.h"

/* Sets the site's `record_state` and what goes with it. The site must have its rules. */
void examine_frame_record(struct explorer *explorer, struct site *site);

/* How far above sp the function's record lies once its prologue has run. Negative if it links none. */
int32_t record_height(struct explorer *explorer, struct site *site);

/* Whether the rule itself finds the caller through the record. */
bool rule_goes_through_record(const struct rule *rule, const struct record_layout *record);

/* For RECORD_CALLER_MAYBE_IN_LR: whether the link register, which leads to `returns_to`, is the caller. */
bool link_register_is_caller(const struct site *interrupted, const struct site *returns_to);
