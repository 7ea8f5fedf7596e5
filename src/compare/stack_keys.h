/* The distinct stacks of a comparison, which matching rewrites step by step. */
#pragma once

#include "compare/comparison.h"

/* Changes a stack in place, and returns its new depth: at least one, and no more than it was. */
typedef size_t stack_rewriter(void *context, uint32_t *frames, size_t count);

/* Stacks that become equal become one, in the rows of each run too. */
void rewrite_stacks(struct comparison *comparison, stack_rewriter *rewrite, void *context);
/* Leaves one row for each stack. */
void merge_rows(struct run *run);
/* Sets the comparison's `stacks` and `weights`. */
void weigh_stacks(struct comparison *comparison);
