#include "unwind/arch/lr_prologues.h"

#include "unwind/analysis/lookback.h"

enum {
    PROLOGUE_REACH = 12,
};

static bool copies_sp(const struct architecture *architecture, const struct instruction *instruction)
{
    const struct effect *effect = &instruction->effects[0];
    return instruction->effect_count == 1 && effect->operation == OP_ADD_CONSTANT &&
           effect->base == architecture->sp && effect->constant == 0 &&
           !register_in(architecture->callee_saved, effect->value);
}

static bool is_instruction(const struct code *code, struct position at, const struct prologue_style *style)
{
    return !style->is_instruction || style->is_instruction(code, at);
}

/* Before the return address is saved, stack may be taken, for the whole frame or for variable arguments; and
 * an APCS prologue copies sp. Zero if no stack is taken: lr is then only a spare register that is spilled. */
static uint64_t find_prologue_start(const struct code *code, struct position at,
                                    const struct instruction *save, const struct prologue_style *style)
{
    if (!is_instruction(code, at, style))
        return 0;
    const int32_t limit = style->max_taken_before_lr;
    uint64_t start = register_in(written_registers(save), code->architecture->sp) ? at.address : 0;
    bool needs_constant = start && !sp_change(code, save);
    struct instruction instruction;
    for (int passed = 0; passed < PROLOGUE_REACH && step_back(code, &at, &instruction); passed++) {
        const int32_t change = sp_change(code, &instruction);
        const bool moves_sp = register_in(written_registers(&instruction), code->architecture->sp);
        if (ends_block(&instruction) || is_call(&instruction) || is_literal(code, at) || change > 0 ||
            (limit && moves_sp && (!change || change < -limit)) ||
            (moves_sp && !is_instruction(code, at, style)))
            break;
        needs_constant |= moves_sp && !change;
        if (moves_sp || needs_constant ||
            (start == at.address + instruction.size && copies_sp(code->architecture, &instruction)))
            start = at.address;
    }
    return start;
}

/* The start of a prologue that `at` runs straight into, or zero. */
static uint64_t look_ahead(const struct code *code, struct position at, const struct prologue_style *style)
{
    const uint64_t first = at.address;
    struct instruction instruction;
    for (int passed = 0; passed < PROLOGUE_REACH && code_decode(code, at, &instruction); passed++) {
        if (ends_block(&instruction) || is_call(&instruction))
            break;
        if (saves_link_register(code->architecture, &instruction)) {
            const uint64_t start = find_prologue_start(code, at, &instruction, style);
            return MIN(start, first);
        }
        at.address += instruction.size;
    }
    return 0;
}

void find_starts_by_lr(struct start_finder *finder, bool may_be_in_prologue,
                       const struct prologue_style *style)
{
    const struct code *code = finder->code;
    const uint64_t stride = isa_alignment(finder->at.isa);
    uint64_t start = may_be_in_prologue ? look_ahead(code, finder->at, style) : 0;
    while (!start && finder->at.address - finder->limit >= stride) {
        finder->at.address -= stride;
        struct instruction instruction;
        if ((!style->may_mark || style->may_mark(code, finder->at)) &&
            code_decode(code, finder->at, &instruction) && instruction.condition == CONDITION_ALWAYS &&
            (saves_link_register(code->architecture, &instruction) ||
             (style->opens_frame && style->opens_frame(code, finder->at, &instruction))))
            start = find_prologue_start(code, finder->at, &instruction, style);
    }
    if (start)
        array_push(&finder->found, start);
}

/* Profiling calls and the C++ runtime push lr a second time, but with none of these. */
static bool saves_callee_saved(const struct architecture *architecture, const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++)
        if (instruction->effects[i].operation == OP_STORE &&
            register_in(architecture->callee_saved, instruction->effects[i].value))
            return true;
    return false;
}

bool is_impossible_with_lr(const struct explorer *explorer, bool start_is_sure)
{
    const struct architecture *architecture = explorer->code->architecture;
    const struct instruction *instruction = &explorer->instruction;
    const struct machine *machine = &explorer->path.machine;
    if (is_call(instruction))
        return !machine_find_in_frame(machine, architecture, architecture->lr);
    if (!saves_link_register(architecture, instruction) ||
        !register_in(written_registers(instruction), architecture->sp))
        return false;
    /* A second prologue, after a call that does not return or after data that looks like a first. */
    return machine_has_lr(machine, architecture)
               ? !start_is_sure && saves_callee_saved(architecture, instruction) &&
                     machine_find_in_frame(machine, architecture, architecture->lr)
               : explorer->path.is_doubtful;
}
