/* Differences between recordings that fake a change in the program. */
#pragma once

#include "compare/comparison.h"

/* Warns of each. Sets the comparison's `has_like_stacks`, and `is_normalized` if weights cannot be compared.
 */
void find_caveats(struct comparison *comparison, struct warnings *warnings);
