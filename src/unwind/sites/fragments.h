/* Code that runs in its function's frame but lies apart from it: a cold part, as gcc and BOLT split off, or a
 * linker's veneer for an erratum. No prologue leads to it, so the function itself must show whether the frame
 * record is linked. */
#pragma once

#include "unwind/sites/site_cache.h"

/* Whether the code goes on, with the same frame pointer, to a place in a function where the record is linked.
 */
bool fragment_rejoins_linked(struct explorer *explorer, const struct site *site,
                             const struct site_code *located);

/* Whether `fragment`, which has saved a record, is in a part to which the callee of `caller` jumps once it
 * has linked its own. */
bool is_linked_fragment_of_callee(struct site_cache *cache, struct site *fragment, const struct site *caller);
