#include "unwind/walk/signal_delivery.h"

#include "unwind/sites/signals.h"

enum {
    MAX_SIGNAL_FRAME_SIZE = 256 << 10, /* with the widest vector registers */
};

static uint64_t saved_value(const struct frame_stack *stack, struct location slot)
{
    struct cursor cursor = cursor_little_endian(span_from(stack->snapshot.bytes, (uint64_t)slot.offset));
    return cursor_unsigned(&cursor, stack->architecture->word_size);
}

static bool is_as_saved(const struct frame_stack *stack, unsigned number, struct location slot)
{
    uint64_t value;
    return task_register(stack->task, number, &value) && value == saved_value(stack, slot);
}

static bool holds_sampled_registers(const struct frame_stack *stack, const struct rule *rule)
{
    const struct architecture *architecture = stack->architecture;
    /* arm64's kernel sets the frame pointer too. */
    for (uint32_t kept = architecture->callee_saved & ~architecture->frame_pointers; kept; kept &= kept - 1)
        if (!is_as_saved(stack, (unsigned)__builtin_ctz(kept), rule->registers[__builtin_ctz(kept)]))
            return false;
    return is_as_saved(stack, architecture->pc, rule->return_address) ||
           is_as_saved(stack, architecture->lr, rule->registers[architecture->lr]);
}

bool find_half_delivered_signal(const struct frame_stack *stack, struct rule *rule)
{
    const struct architecture *architecture = stack->architecture;
    for (size_t i = 0; has_link_register(architecture) && i < architecture->trampoline_count; i++) {
        const struct signal_trampoline *trampoline = &architecture->trampolines[i];
        const struct location saved_sp = signal_context_slot(architecture, trampoline, architecture->sp);
        const uint64_t frame_size = saved_value(stack, saved_sp) - stack->snapshot.sp;
        if (frame_size <= (uint64_t)saved_sp.offset || frame_size > MAX_SIGNAL_FRAME_SIZE)
            continue;
        make_signal_rule(architecture, trampoline, rule);
        if (holds_sampled_registers(stack, rule))
            return true;
    }
    return false;
}
