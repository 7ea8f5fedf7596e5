/* Changed inlining where no debug information tells of it. A call that only one side makes, while on the
 * other its caller has gained the callee's time, was inlined there. So it is here too. */
#pragma once

#include "compare/binary_pairs.h"

/* The stacks have been weighed. `function_pairs` is from match_functions(). */
void match_inlining(struct comparison *comparison, const struct binary_pairs *pairs,
                    const uint32_t *function_pairs);
