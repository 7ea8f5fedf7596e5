/* One step of a walk through a snapshot: apply a rule, and check the caller that it gives. */
#pragma once

#include "unwind/sites/site_cache.h"
#include "unwind/walk/frame_stack.h"

struct snapshot_walk {
    const struct site_scope *scope;
    struct frame_stack *stack;
};

/* The outcome of looking for a frame's caller. */
struct step {
    struct site *site; /* of the caller; null if the stack ends here */
    const struct rule *rule;
    uint64_t pointer, sp;
    enum stack_end end;
    uint64_t wanted_size;
    bool
        is_overwritten; /* the frame no longer holds its caller's registers, so no other rule can do better */
    bool may_skip_callers; /* set by a runtime: a gap goes before the frame that it finds */
    bool looks_like_root;  /* thread and coroutine libraries mark it with zero, or with any function */
};

static inline struct step stop(enum stack_end end)
{
    return (struct step){.end = end};
}

/* For a step whose return address follows no call. It leads to `site`, which may be null. */
struct step judge_implausible_caller(const struct frame_stack *stack, size_t depth, struct step step,
                                     const struct site *site, enum confidence confidence);

struct step explain_failed_read(const struct frame_stack *stack);

/* For a frame that holds its caller's sp, and perhaps its pc: whether those contradict the rule that found
 * them. */
bool frame_is_overwritten(struct frame_stack *stack, size_t depth, uint64_t return_address);

static inline bool is_plausible_caller(const struct site *site, enum confidence confidence)
{
    switch (site->role) {
    case ROLE_AFTER_CALL:
    case ROLE_SIGNAL_RETURN:
        return true;
    case ROLE_UNCHECKED:
        return confidence > CONFIDENCE_GUESS;
    default:
        return false;
    }
}

/* A function can make calls without a frame, if it keeps its own return address in a spare register, or
 * in a word that a runtime sets aside in the frame of its caller. */
bool may_be_frameless(const struct frame_stack *stack, size_t depth, const struct rule *rule);

static ALWAYS_INLINE struct step try_rule(const struct snapshot_walk *walk, size_t depth,
                                          const struct rule *rule, enum confidence confidence)
{
    struct frame_stack *stack = walk->stack;
    if (UNLIKELY(rule_is_root(rule)))
        return stop(END_ROOT);
    struct step step = {.rule = rule, .end = END_BAD_MEMORY};
    stack->wanted_size = 0;
    if (UNLIKELY(!frame_stack_apply(stack, depth, rule, &step.pointer)))
        return explain_failed_read(stack);

    const struct walked_frame *frame = &stack->frames.items[depth];
    step.sp = frame->cfa;
    if (UNLIKELY(rule->source == SOURCE_SIGNAL)) { /* the handler may have had a stack of its own */
        step.site = site_at(walk->scope, step.pointer, false);
        return step;
    }
    if (UNLIKELY(step.sp <= frame->sp) &&
        (step.sp < frame->sp || !(frame->is_interrupted || may_be_frameless(stack, depth, rule))))
        return step;
    if (UNLIKELY(rule->saves_sp) && frame_is_overwritten(stack, depth, step.pointer))
        return (struct step){
            .rule = rule, .end = END_BAD_MEMORY, .is_overwritten = confidence > CONFIDENCE_GUESS};
    struct site *site = site_returned_to(walk->scope, &step.pointer);
    if (LIKELY(site && is_plausible_caller(site, confidence)))
        step.site = site;
    else if (confidence > CONFIDENCE_GUESS)
        return judge_implausible_caller(stack, depth, step, site, confidence);
    return step;
}

/* try_rule() with a lasting copy of a finished `rule` that was made during the walk. */
struct step try_new_rule(const struct snapshot_walk *walk, size_t depth, const struct rule *rule,
                         enum confidence confidence);

static ALWAYS_INLINE void take_step(const struct snapshot_walk *walk, size_t depth, const struct step *step)
{
    struct frame_stack *stack = walk->stack;
    stack->frames.items[depth].rule = step->rule;
    stack->frames.items[depth].cfa = step->sp;
    stack->frames.count = depth + 2;
    array_reserve(&stack->frames, depth + 2);
    struct walked_frame *caller = &stack->frames.items[depth + 1];
    caller->pc = step->pointer - step->site->isa_bit;
    caller->sp = step->sp;
    caller->known_register = NO_REGISTER;
    caller->is_interrupted = !step->site->is_calling;
}
