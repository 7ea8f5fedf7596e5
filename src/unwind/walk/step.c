#include "unwind/walk/step.h"

enum {
    MAX_STACK_SIZE = 1 << 30, /* a read further off than this is garbage, not a deep stack */
};

struct step explain_failed_read(const struct frame_stack *stack)
{
    if (!stack->wanted_size)
        return stop(END_NO_RULE); /* it needs a register that is not known */
    /* A shorter snapshot met the stack's end, or a page that the kernel could not read. */
    if (!stack->snapshot.is_full || stack->wanted_size > MAX_STACK_SIZE)
        return stop(END_BAD_MEMORY);
    return (struct step){.end = END_TRUNCATED, .wanted_size = stack->wanted_size};
}

static bool copy_differs(struct frame_stack *stack, size_t depth, unsigned number, uint64_t expected)
{
    const struct rule *rule = stack->frames.items[depth].rule;
    uint64_t saved;
    return register_in(rule->changed, number) &&
           frame_stack_evaluate(stack, depth, rule->registers[number], &saved) && saved != expected;
}

bool frame_is_overwritten(struct frame_stack *stack, size_t depth, uint64_t return_address)
{
    return copy_differs(stack, depth, stack->architecture->sp, stack->frames.items[depth].cfa) ||
           copy_differs(stack, depth, stack->architecture->pc, return_address);
}
