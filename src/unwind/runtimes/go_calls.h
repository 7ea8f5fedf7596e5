/* Which call is in progress in a Go function that a chain has skipped. */
#pragma once

#include "elf/go/pclntab.h"
#include "unwind/analysis/code.h"

/* The return address of the one call by which the function at `caller` can get to that at `callee` with no
 * frame record in between. Zero unless there is just one, and no frame lies between the two. */
uint64_t go_find_only_call(const struct code *code, const struct pclntab *table, uint64_t caller,
                           uint64_t callee);
