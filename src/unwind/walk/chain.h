/* Checks and repairs the user part of a chain that the kernel made by following frame pointers. */
#pragma once

#include "unwind/sites/site_cache.h"
#include "unwind/walk/trace.h"

/* `entries` holds the return addresses that follow the sampled `pc`, which is at `site`. */
void walk_chain(const struct site_scope *scope, const struct sample *sample, struct site *site, uint64_t pc,
                struct cursor entries, struct trace *trace);
