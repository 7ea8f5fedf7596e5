/* Where a sample has the kernel's chain beside its snapshot, the chain goes on where the snapshot gives out.
 */
#pragma once

#include "unwind/backtrace.h"
#include "unwind/walk/step.h"

/* The frame at `depth`, which stands at `site`, is the last of `backtrace`. That has been ended, and stays as
 * it is unless the chain adds to it. */
void continue_by_chain(const struct snapshot_walk *walk, size_t depth, struct site *site,
                       struct backtrace *backtrace);
