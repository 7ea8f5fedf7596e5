#include "unwind/runtimes/new_rule.h"

struct step try_new_rule(const struct snapshot_walk *walk, size_t depth, const struct rule *rule,
                         enum confidence confidence)
{
    return try_rule(walk, depth, site_cache_keep_rule(walk->scope->cache, rule), confidence);
}
