/* Without a link register, the caller that a frame-pointer chain skips can sometimes be deduced from the
 * code.
 *
 * The chain's next entry follows a call. If that call is direct, and its target keeps a record and never
 * jumps elsewhere, then that target is the skipped function. If only one of its calls can lead to the
 * function below without another record in between, then that call is the one in progress. */
#pragma once

#include "base/arena.h"
#include "unwind/sites/site.h"

struct skipped_caller {
    int64_t distance; /* from the chain's next entry to the skipped return address */
    bool is_adjacent; /* it calls the function below directly, so nothing else is missing */
};

/* False if the call at `caller` stays within a little code, of which `below` is no part. */
bool call_may_lead_to(struct explorer *explorer, struct site *caller, const struct site *below);

/* `below` has not linked a record, and `next` is the chain's next entry. Keeps what it learns in both. */
bool deduce_skipped_caller(struct arena *arena, struct site *below, struct site *next,
                           struct skipped_caller *skipped);
