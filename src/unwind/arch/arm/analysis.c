/* Reading ARM and Thumb code. */
#include "unwind/analysis/forward.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/straight_run.h"
#include "unwind/arch/arm/arm.h"
#include "unwind/arch/lr_copies.h"
#include "unwind/arch/lr_prologues.h"

enum {
    MAX_RETURN_DISTANCE = 8,
};

static unsigned size_before(const struct code *code, struct position at)
{
    return at.isa == ISA_THUMB && is_thumb_boundary(code, at.address - 2) ? 2 : 4;
}

/* Whether the path has come to a literal pool, or to the nop that aligns one. */
static bool meets_pool(const struct explorer *explorer)
{
    struct position at = explorer->path.at;
    at.address += explorer->instruction.is_padding ? explorer->instruction.size : 0;
    return arm_is_pool(explorer->code, at);
}

/* Whether `jump` goes to a word that has just been popped. Thumb code for the oldest processors returns so,
 * as it cannot pop lr. */
static bool is_return_by_jump(const struct code *code, struct position at, const struct instruction *jump)
{
    struct instruction pop;
    return at.isa == ISA_THUMB && jump_register(jump) < GENERAL_REGISTERS &&
           find_pop(code, at, jump_register(jump), &pop) && sp_change(code, &pop) > 0 &&
           !has_been_popped(code, at, code->architecture->lr);
}

static bool is_switch(const struct code *code, struct position at, const struct instruction *jump)
{
    return follows_sum(code, at, jump) || arm_is_computed_goto(code, at, jump);
}

/* A return and a jump differ only by their register, and compilers use any for either. */
static void correct_flow(struct explorer *explorer)
{
    struct instruction *instruction = &explorer->instruction;
    if (instruction->flow == FLOW_JUMP_INDIRECT &&
        is_return_by_jump(explorer->code, explorer->path.at, instruction))
        instruction->flow = FLOW_RETURN;
    else if (instruction->flow == FLOW_RETURN && is_switch(explorer->code, explorer->path.at, instruction))
        instruction->flow = FLOW_JUMP_INDIRECT;
    else
        notice_return_by_copy(explorer);
}

static void refine(struct explorer *explorer)
{
    arm_settle_condition(explorer);
    correct_flow(explorer);
    arm_advance_predication(explorer);
}

static enum confidence judge_tail_call(const struct explorer *explorer, bool has_released)
{
    /* For a switch, the guess is right only in a function without a frame. */
    return has_released && !is_switch(explorer->code, explorer->path.at, &explorer->instruction)
               ? CONFIDENCE_PROVEN
               : CONFIDENCE_GUESS;
}

/* It has loaded both sp and lr. Alone, a load of sp only frees an array of variable length. */
static bool has_left_apcs_frame(const struct machine *machine, const struct architecture *architecture)
{
    const struct value sp = machine->registers[architecture->sp];
    return sp.kind == VALUE_LOADED &&
           value_equals(machine->registers[architecture->lr],
                        (struct value){VALUE_LOADED, sp.base, 0, (int32_t)((uint32_t)sp.offset + 4)});
}

/* Whether the code runs straight to a return through a register that the callee has kept. */
static bool returns_by_copy(const struct code *code, struct position at)
{
    struct straight_run run;
    straight_run_start(&run, code, at);
    while (run.count < MAX_RETURN_DISTANCE && straight_run_next(&run) &&
           run.instruction.condition == CONDITION_ALWAYS)
        if (run.instruction.flow != FLOW_NEXT) {
            const struct value lr = run.machine.registers[code->architecture->lr];
            return jump_register(&run.instruction) == code->architecture->lr && lr.kind == VALUE_SUM &&
                   register_in(code->architecture->callee_saved, lr.base) && !lr.offset;
        }
    return false;
}

/* sp is a multiple of 8 at a call. Where clang saves lr around outlined code, with "str lr, [sp, #-8]!", its
 * exidx entry pops only 4 bytes, and does so in all of that function. And the one entry of LuaJIT's
 * interpreter covers its subroutines too. */
static bool misdescribes_call(const struct code *code, struct position return_address,
                              const struct rule *rule)
{
    return rule->source == SOURCE_EXIDX &&
           ((rule->cfa.base == code->architecture->sp && rule->cfa.offset % 8) ||
            returns_by_copy(code, return_address));
}

/* Thumb's narrow push with lr, or a wide instruction with sp in the place of a store's base. */
static bool may_save_lr(const struct code *code, struct position at)
{
    uint64_t half;
    code_read(code, at.address + (at.isa == ISA_ARM ? 2 : 0), 2, &half);
    return (half & 15) == code->architecture->sp || (at.isa == ISA_THUMB && half >> 8 == 0xb5);
}

static void find_starts(struct start_finder *finder, bool may_be_in_prologue)
{
    static const struct prologue_style style = {
        .max_taken_before_lr = 16, /* r0-r3, for variable arguments */
        .may_mark = may_save_lr,
        .is_instruction = arm_is_instruction,
    };
    find_starts_by_lr(finder, may_be_in_prologue, &style);
}

/* A frame can hold sp and lr side by side, as in a whole set of registers. Another copy of lr then stands for
 * pc. */
static void note_saved_register_set(const struct machine *machine, const struct code *code, struct rule *rule)
{
    const struct architecture *architecture = code->architecture;
    const struct slot *sp = machine_find_in_frame(machine, architecture, architecture->sp);
    if (!sp ||
        !value_equals(machine_load(machine, code, value_add(code, sp->address, architecture->word_size)),
                      value_initial(architecture->lr)))
        return;
    rule->registers[architecture->sp] = location_memory(REGISTER_CFA, sp->address.offset);
    rule->registers[architecture->pc] = rule->return_address;
    rule->return_address = location_memory(REGISTER_CFA, sp->address.offset + architecture->word_size);
}

const struct analysis_hooks arm_analysis = {
    .guess_isa = arm_guess_isa,
    .size_before = size_before,
    .is_literal = arm_is_literal,
    .find_predication = arm_find_predication,
    .meets_data = meets_pool,
    .refine = refine,
    .keeps_lr = find_lr_restored_at,
    .misdescribes_call = misdescribes_call,
    .is_switch = is_switch,
    .follow_cases = arm_follow_cases,
    .judge_tail_call = judge_tail_call,
    .may_load_sp = returns_to_saved_address, /* APCS frames do */
    .has_left_frame = has_left_apcs_frame,
    .find_starts = find_starts,
    .is_impossible = is_impossible_with_lr,
    .finish_replayed_rule = note_saved_register_set,
};
