/* Where a function's activation can be found running: in its own code, or in code that it jumps to. */
#pragma once

#include "unwind/sites/site_cache.h"

/* Whether the function around `site` is known to hold `other`, which may be null. */
bool function_holds(struct site_cache *cache, struct site *site, const struct site *other);

enum jump_reach {
    JUMPS_ELSEWHERE,
    JUMPS_THERE,
    JUMPS_ANYWHERE, /* by a pointer, or in code that is not at hand */
};

/* Whether the function around `address` holds `other`, or goes on to it by tail calls and cold parts. */
enum jump_reach function_reaches(const struct site_scope *scope, uint64_t address, const struct site *other);
