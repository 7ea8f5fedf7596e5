/* Which code a call can lead to. */
#pragma once

#include "unwind/sites/site_cache.h"

/* False if the call at `caller` stays within a little code, of which `below` is no part. */
bool call_may_lead_to(struct site_cache *cache, struct site *caller, const struct site *below);
