/* The named stacks of a stretch of time, added up. It holds copies of all that it refers to, so it outlives
 * the resolver's binaries, and dropping it frees all that those samples cost. A zeroed slice is empty. */
#pragma once

#include "profile/tally.h"

/* Its padding is zeroed. */
struct slice_thread {
    struct tally_thread thread; /* without an event */
    const char *event_name;
    uint32_t event; /* its place among the stream's */
    bool has_call_graphs;
};

struct slice_stack {
    uint32_t thread;
    struct stack_quality quality;
    struct frame_numbers frames; /* root first */
    uint64_t weight, samples;
};

struct slice {
    struct interner strings, binaries, frames, threads, stack_keys;
    ARRAY(struct slice_stack) stacks;
    uint64_t lost, milliseconds;
    ARRAY(uint32_t) key;
};

void slice_deinit(struct slice *slice);

/* These two return the copy's number, which is the same for equal ones. */
uint32_t slice_copy_frame(struct slice *slice, const struct named_frame *frame);
uint32_t slice_copy_thread(struct slice *slice, const struct slice_thread *thread);
/* Its numbers are the slice's own. */
void slice_add(struct slice *slice, const struct slice_stack *stack);
void slice_merge(struct slice *slice, const struct slice *other);

static inline const struct slice_thread *slice_thread(const struct slice *slice, uint32_t thread)
{
    return interned(&slice->threads, thread);
}
