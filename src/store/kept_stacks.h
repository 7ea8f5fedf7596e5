/* Each distinct named stack of any number of recordings, once. Nothing in it refers to a recording. */
#pragma once

#include "store/store.h"

/* Unless `by_address`, places with the same frames are one, and have no address. */
struct kept_stacks *kept_stacks_create(bool by_address);
void kept_stacks_destroy(struct kept_stacks *kept);

/* Returns its number: 0, 1, 2... in order of first sight. */
uint32_t kept_stacks_add(struct kept_stacks *kept, struct named_stack stack, struct stack_quality quality);
/* The places of later stacks are numbered anew. */
void kept_stacks_end_recording(struct kept_stacks *kept);

/* Valid until the next call. */
struct named_stack kept_stacks_get(struct kept_stacks *kept, uint32_t stack);
struct stack_quality kept_stacks_quality(const struct kept_stacks *kept, uint32_t stack);
