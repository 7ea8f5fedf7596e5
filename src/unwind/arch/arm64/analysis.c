/* Reading arm64 code. */
#include "unwind/analysis/lookback.h"
#include "unwind/arch/arm64/arm64.h"
#include "unwind/arch/lr_copies.h"
#include "unwind/arch/lr_prologues.h"

static unsigned size_before(const struct code *code, struct position at)
{
    (void)code;
    return isa_alignment(at.isa);
}

/* Whether its address has just been moved to x16 or x17, as a tail call needs to pass branch protection. */
static bool is_marked_tail_call(const struct code *code, struct position at, const struct instruction *jump)
{
    const unsigned number = jump_register(jump);
    struct instruction before;
    const struct effect *move = &before.effects[0];
    return register_in(code->architecture->veneer_registers, number) && step_back(code, &at, &before) &&
           before.effect_count == 1 && move->value == number && move->operation == OP_ADD_CONSTANT &&
           !move->constant;
}

/* In a function with outlined code, clang's CFI skips the epilogue, of which such code can be a part. */
static bool misdescribes_call(const struct code *code, struct position return_address,
                              const struct rule *rule)
{
    return rule->cfa.base == code->architecture->sp &&
           follows_epilogue(code,
                            (struct position){return_address.address - size_before(code, return_address),
                                              return_address.isa});
}

static enum confidence judge_tail_call(const struct explorer *explorer, bool has_released)
{
    if (is_marked_tail_call(explorer->code, explorer->path.at, &explorer->instruction))
        return CONFIDENCE_PROVEN;
    if (follows_sum(explorer->code, explorer->path.at, &explorer->instruction))
        return CONFIDENCE_NONE;
    return has_released ? CONFIDENCE_PROVEN : CONFIDENCE_GUESS;
}

/* gcc keeps the size of a leaf's large frame in a register until the epilogue, so only its start tells. */
static bool takes_large_frame(const struct code *code, struct position at,
                              const struct instruction *instruction)
{
    const struct architecture *architecture = code->architecture;
    if (instruction->effect_count != 1 || instruction->effects[0].operation != OP_SUBTRACT ||
        instruction->effects[0].value != architecture->sp)
        return false;
    struct machine machine;
    machine_init(&machine, architecture);
    recall_registers(code, at, true, &machine);
    machine_execute(&machine, code, instruction);
    return machine_sp_change(&machine, architecture) < 0;
}

static void find_starts(struct start_finder *finder, bool may_be_in_prologue)
{
    static const struct prologue_style style = {.opens_frame = takes_large_frame};
    find_starts_by_lr(finder, may_be_in_prologue, &style);
}

const struct analysis_hooks arm64_analysis = {
    .size_before = size_before,
    .refine = notice_return_by_copy,
    .keeps_lr = find_lr_restored_at,
    .misdescribes_call = misdescribes_call,
    .is_switch = follows_sum,
    .judge_tail_call = judge_tail_call,
    .find_starts = find_starts,
    .is_impossible = is_impossible_with_lr,
};
