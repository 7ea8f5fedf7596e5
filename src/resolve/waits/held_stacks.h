/* The stacks of intervals, each once. Those of waits gain a last frame that tells the thread's state. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "resolve/waits/interval.h"

/* Zeroed but for the first two, it is empty. */
struct held_stacks {
    struct stacks *stacks; /* all are numbered here at once, so that they need not keep their frames */
    bool keeps_frames;

    struct table by_key;
    struct arena arena;
    ARRAY(struct frame) marked;
};

void held_stacks_deinit(struct held_stacks *held);

/* `unwound` must have its frames; null stands for a stack that was not seen. */
const struct held_stack *held_stacks_add(struct held_stacks *held, const struct unwound *unwound, int32_t pid,
                                         enum thread_state state);
