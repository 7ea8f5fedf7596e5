/* A generated function whose code is not known may have been interrupted before it linked its frame record,
 * or after it unlinked it. Following the frame pointer would then skip its caller. Only the sample can tell,
 * so these rules carry their own test, and give a return address of zero where it fails. */
#pragma once

#include "base/arena.h"
#include "jit/jit.h"
#include "unwind/sites/site.h"

/* The rules may borrow from `arena`. */
void add_rules_of_unlinked_frames(struct arena *arena, const struct architecture *architecture,
                                  const struct jit_function *function, uint64_t address,
                                  struct candidates *candidates);

/* For the kernel's chain, which comes without the stack: only the distance from the start can tell. */
enum record_state record_state_without_code(const struct architecture *architecture,
                                            const struct jit_function *function, uint64_t address);
