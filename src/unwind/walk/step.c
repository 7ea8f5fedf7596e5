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
        return (struct step){.end = END_BAD_MEMORY, .wanted_size = stack->wanted_size};
    return (struct step){.end = END_TRUNCATED, .wanted_size = stack->wanted_size};
}

struct step judge_implausible_caller(const struct frame_stack *stack, size_t depth, struct step step,
                                     const struct site *site, enum confidence confidence)
{
    if (site && site->role == ROLE_SENTINEL)
        return stop(END_ROOT);
    /* A walk that has gone astray soon meets a zero. CFI at a call is trusted all the same. */
    const struct rule *rule = step.rule;
    const bool is_proven =
        !stack->has_chosen && confidence == CONFIDENCE_PROVEN && !rule->has_expression && !rule->runtime;
    const bool is_sure = stack->frames.items[depth].is_interrupted ? rule->source == SOURCE_CFI && is_proven
                                                                   : rule->source == SOURCE_CFI || is_proven;
    step.looks_like_root = is_sure && (site ? site->role == ROLE_FUNCTION_START : !step.pointer);
    return step;
}

bool may_be_frameless(const struct frame_stack *stack, size_t depth, const struct rule *rule)
{
    const struct walked_frame *frames = stack->frames.items;
    if (rule->return_address.kind != LOCATION_VALUE &&
        !(rule->runtime && location_equals(rule->return_address, location_memory(REGISTER_CFA, 0))))
        return false;
    /* Each of such functions that call one another needs a register of its own. */
    for (size_t below = depth; below-- && frames[below].cfa == frames[depth].sp;)
        if (location_equals(frames[below].rule->return_address, rule->return_address))
            return false;
    return true;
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

struct step try_new_rule(const struct snapshot_walk *walk, size_t depth, const struct rule *rule,
                         enum confidence confidence)
{
    return try_rule(walk, depth, site_cache_keep_rule(walk->scope->cache, rule), confidence);
}
