/* Checks the stack of calls that a processor keeps. It pushes on a call and pops on a return, so whatever
 * leaves a function in another way, such as longjmp, leaves stale entries; and it may stop a moment after the
 * sample. */
#pragma once

#include "base/cursor.h"
#include "unwind/backtrace.h"
#include "unwind/sites/site_cache.h"

/* The sampled `pc` is at `site`. `entries` are as for unwind_lbr(). */
void walk_lbr(const struct site_scope *scope, struct site *site, uint64_t pc, struct cursor entries,
              struct backtrace *backtrace);
