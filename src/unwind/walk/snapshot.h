/* Unwinds a sample's registers and stack bytes. */
#pragma once

#include "unwind/backtrace.h"
#include "unwind/sites/site_cache.h"
#include "unwind/walk/frame_stack.h"

/* `stack` holds the sampled frame, which is at `site`. */
void walk_snapshot(const struct site_scope *scope, struct frame_stack *stack, struct site *site,
                   struct backtrace *backtrace);
