/* The frames walked so far in a stack snapshot, and the registers that each had.
 *
 * A step restores nothing but the return address. Any other register is looked up, when a rule needs it, in
 * the nearest frame below that saved it. So all registers can be had, and the common frame costs one load. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "unwind/rule.h"
#include "unwind/task.h"

struct walked_frame {
    uint64_t pc, sp;
    bool is_interrupted;
    /* The register last looked up here, or NO_REGISTER. Where each frame's pointer is found through the one
     * below, this keeps a look-up from going down the whole stack. */
    uint8_t known_register;
    uint64_t known_value;
    const struct rule *rule; /* these two once its caller has been sought */
    uint64_t cfa;
};

struct frame_stack {
    const struct architecture *architecture;
    const struct task *task;
    struct snapshot snapshot;
    ARRAY(struct walked_frame) frames;
    uint32_t steps_left;
    bool has_chosen;      /* some frame had several rules, or was left by none of its own */
    uint64_t wanted_size; /* after a read past the snapshot's end: the size that would have held it */
};

/* Begins with the sampled frame. */
void frame_stack_reset(struct frame_stack *stack, const struct task *task, const struct snapshot *snapshot,
                       uint64_t pc);

__attribute__((cold)) bool frame_stack_read_beyond(struct frame_stack *stack, uint64_t address, size_t size,
                                                   uint64_t *value);

static ALWAYS_INLINE bool frame_stack_read(struct frame_stack *stack, uint64_t address, size_t size,
                                           uint64_t *value)
{
    const uint64_t offset = address - stack->snapshot.sp;
    struct cursor cursor = cursor_little_endian(stack->snapshot.bytes);
    cursor_seek(&cursor, offset);
    *value = cursor_unsigned(&cursor, size);
    if (LIKELY(!cursor.failed))
        return true;
    uint64_t beyond = 0; /* so that the caller's variable can stay in a register */
    const bool is_read = frame_stack_read_beyond(stack, address, size, &beyond);
    *value = beyond;
    return is_read;
}

bool frame_stack_register(struct frame_stack *stack, size_t depth, unsigned number, uint64_t *value);
bool frame_stack_evaluate(struct frame_stack *stack, size_t depth, struct location location, uint64_t *value);

/* A shortcut for a CFA that is based on a frame pointer which the callee has saved. */
static ALWAYS_INLINE bool frame_stack_follow_pointer(struct frame_stack *stack, size_t depth,
                                                     struct location cfa, uint64_t *value)
{
    if (!depth || cfa.kind != LOCATION_VALUE || cfa.base == stack->architecture->pc)
        return false;
    const struct walked_frame *callee = &stack->frames.items[depth - 1];
    if (callee->is_interrupted || !register_in(callee->rule->changed, cfa.base))
        return false;
    const struct location slot = callee->rule->registers[cfa.base];
    if (slot.kind != LOCATION_MEMORY || slot.base != REGISTER_CFA ||
        !frame_stack_read(stack, callee->cfa + (uint64_t)slot.offset, stack->architecture->word_size, value))
        return false;
    *value += (uint64_t)cfa.offset;
    return true;
}

/* Applies `rule` to the frame at `depth`, which sets its CFA. */
static ALWAYS_INLINE bool frame_stack_apply(struct frame_stack *stack, size_t depth, const struct rule *rule,
                                            uint64_t *return_address)
{
    struct walked_frame *frame = &stack->frames.items[depth];
    frame->rule = rule;
    frame->cfa = 0;
    if (LIKELY(rule->cfa.kind == LOCATION_VALUE && rule->cfa.base == stack->architecture->sp))
        frame->cfa = frame->sp + (uint64_t)rule->cfa.offset;
    else if (!frame_stack_follow_pointer(stack, depth, rule->cfa, &frame->cfa) &&
             !frame_stack_evaluate(stack, depth, rule->cfa, &frame->cfa))
        return false;
    if (LIKELY(rule->return_address.kind == LOCATION_MEMORY && rule->return_address.base == REGISTER_CFA))
        return frame_stack_read(stack, frame->cfa + (uint64_t)rule->return_address.offset,
                                stack->architecture->word_size, return_address);
    return frame_stack_evaluate(stack, depth, rule->return_address, return_address);
}
