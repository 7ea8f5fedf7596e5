#include "unwind/arch/lr_copies.h"

#include "unwind/analysis/lookback.h"

enum {
    COPY_REACH = 2048,
};

unsigned find_lr_restored_at(const struct code *code, struct position return_address)
{
    const struct architecture *architecture = code->architecture;
    struct instruction next;
    const struct effect *effect = &next.effects[0];
    if (!code_decode(code, return_address, &next) || !next.effect_count ||
        effect->value != architecture->lr || effect->constant || effect->base >= GENERAL_REGISTERS)
        return NO_REGISTER;
    return effect->operation == (effect->base == architecture->sp ? OP_LOAD : OP_ADD_CONSTANT) ? effect->base
                                                                                               : NO_REGISTER;
}

/* Whether the last instruction before `at` to write the register copies lr, and a call comes after it. A
 * compiler that uses lr for data makes such copies too, but puts lr back before it leaves by a jump. */
static bool holds_copy_of_lr(const struct code *code, struct position at, unsigned number)
{
    const unsigned lr = code->architecture->lr;
    bool has_called = false;
    struct instruction before;
    for (int passed = 0; passed < COPY_REACH && step_back(code, &at, &before); passed++) {
        const uint32_t written = written_registers(&before);
        const struct effect *effect = &before.effects[0];
        if (register_in(written, number))
            return has_called && before.effect_count == 1 && effect->operation == OP_ADD_CONSTANT &&
                   effect->base == lr && !effect->constant;
        if (!has_called && (register_in(written, lr) || before.flow == FLOW_RETURN))
            return false;
        has_called |= is_call(&before);
    }
    return false;
}

void notice_return_by_copy(struct explorer *explorer)
{
    const unsigned number = jump_register(&explorer->instruction), lr = explorer->code->architecture->lr;
    const struct machine *machine = &explorer->path.machine;
    if (explorer->instruction.flow != FLOW_JUMP_INDIRECT || number >= GENERAL_REGISTERS || number == lr)
        return;
    const struct value target = machine->registers[number];
    if ((value_equals(target, value_initial(lr)) || value_equals(target, value_initial(number))) &&
        holds_copy_of_lr(explorer->code, explorer->path.at, number))
        explorer->instruction.flow = FLOW_RETURN;
}
