/* Where no sampled link register holds it, the caller that a frame-pointer chain skips can sometimes be
 * deduced from the code.
 *
 * The chain's next entry follows a call. If that call is direct, and its target keeps a record and never
 * jumps elsewhere, then that target is the skipped function. If only one of its calls can lead to the
 * function below without another record in between, then that call is the one in progress. */
#pragma once

#include "unwind/walk/hooks.h"

/* A `restore_skipped_caller` hook. */
bool restore_deduced_caller(struct chain_walk *walk, struct site *next, uint64_t pointer);
/* A `calls_another` hook. */
bool calls_another_function(const struct chain_walk *walk, struct site *next);

/* Whether the function that `site` calls might be entered again with no other frame record in between. */
bool callee_may_recurse(struct arena *arena, struct site *site);
