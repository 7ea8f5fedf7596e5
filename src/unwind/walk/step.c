#include "unwind/walk/step.h"

enum {
    MAX_STACK_SIZE = 1 << 30, /* a read further off than this is garbage, not a deep stack */
};

struct step explain_failed_read(const struct frame_stack *stack)
{
    const struct sample *sample = stack->sample;
    if (!stack->wanted_size)
        return stop(END_NO_RULE); /* it needs a register that is not known */
    /* A shorter snapshot met the stack's end, or a page that the kernel could not read. */
    if (sample->user_stack.size < sample->user_stack_room || stack->wanted_size > MAX_STACK_SIZE)
        return stop(END_BAD_MEMORY);
    return (struct step){.end = END_TRUNCATED, .wanted_size = stack->wanted_size};
}

bool frame_is_rewritten(struct frame_stack *stack, size_t depth)
{
    const struct walked_frame *frame = &stack->frames.items[depth];
    uint64_t saved;
    return frame_stack_evaluate(stack, depth, frame->rule->registers[stack->architecture->sp], &saved) &&
           saved != frame->cfa;
}
