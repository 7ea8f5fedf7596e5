/* RISC-V's millicode, which is a frame of its own although it may be building its caller's. libgcc's CFI for
 * it is wrong at its end, and compiler-rt has none. */
#include "unwind/arch/riscv64/millicode.h"

#include "unwind/analysis/lookback.h"
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/sites/generated_code.h"
#include "unwind/tables/dwarf_codes.h"

enum {
    MAX_AFTER_SAVING_LR = 48, /* instructions */
};

extern const struct runtime millicode_runtime;

/* The routines of libgcc all take the same room, and last give back what they did not need. */
static void undo_last_step(const struct rule_search *search, const struct effect *step, struct rule *rule)
{
    const uint8_t undo = step->operation == OP_ADD ? DW_OP_minus : DW_OP_plus;
    const uint8_t expression[] = {8,
                                  REGISTER_PLUS(step->base, 0),
                                  REGISTER_PLUS(step->other, 0),
                                  undo,
                                  DW_OP_const1u,
                                  (uint8_t)rule->cfa.offset,
                                  DW_OP_plus};
    rule->expressions =
        (struct span){arena_copy(search->arena, expression, sizeof expression), sizeof expression};
    rule->cfa = (struct location){.kind = LOCATION_VALUE_EXPRESSION};
}

/* A routine that saves ra puts it just below the sp with which its caller was entered. The rule is to lead to
 * the caller as it was then. False if the routine has not saved ra. */
static bool undo_saving(const struct rule_search *search, struct rule *rule)
{
    const struct code *code = &search->located->code;
    const struct architecture *architecture = code->architecture;
    struct position at = search->located->at;
    struct instruction before;
    const struct effect *effect = &before.effects[0];
    struct effect last_step = {0};
    struct rule undone = *rule;
    int32_t moved = 0; /* sp, since `before` */
    for (int passed = 0;
         passed < MAX_AFTER_SAVING_LR && step_back(code, &at, &before) && before.flow == FLOW_NEXT;
         passed++) {
        if (before.effect_count != 1)
            continue;
        if (effect->value == architecture->sp && effect->other)
            last_step = *effect;
        moved += sp_change(code, &before);
        if (effect->operation != OP_STORE || effect->base != architecture->sp)
            continue;
        const int32_t slot = (int32_t)effect->constant - moved;
        if (register_in(architecture->callee_saved, effect->value) && !last_step.other)
            undone.registers[effect->value] = location_memory(architecture->sp, slot);
        if (effect->value == architecture->lr) {
            *rule = undone;
            rule->cfa.offset = slot + architecture->word_size;
            if (last_step.other)
                undo_last_step(search, &last_step, rule);
            return true;
        }
    }
    return false;
}

/* Any other routine may be a part of its caller's epilogue. The rule leads to the caller as it will be. */
static void complete_routine(const struct architecture *architecture, const struct machine *ahead,
                             struct rule *rule)
{
    const struct value sp = ahead->registers[architecture->sp];
    if (sp.kind != VALUE_SUM || !register_in(architecture->frame_bases, sp.base) ||
        machine_sp_change(ahead, architecture) < 0)
        return;
    rule->cfa = location_value(sp.base, sp.offset);
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        const struct value value = ahead->registers[number];
        if ((register_in(architecture->callee_saved, number) || number == architecture->lr) &&
            value.kind == VALUE_LOADED && !value.added && value.base < GENERAL_REGISTERS)
            rule->registers[number] = location_memory(value.base, value.offset);
    }
}

static void find_caller(const struct rule_search *search, const struct machine *ahead, struct rule *rule)
{
    const struct architecture *architecture = search->site->architecture;
    const struct slot *saved = machine_find_saved(ahead, architecture->lr);
    if (saved && saved->address.base == architecture->sp)
        rule->cfa.offset = saved->address.offset + architecture->word_size;
    else if (!undo_saving(search, rule))
        complete_routine(architecture, ahead, rule);
}

static bool find_rules(const struct rule_search *search)
{
    const struct architecture *architecture = search->site->architecture;
    const struct site_code *located = search->located;
    if (!architecture->millicode_links || !located->code.bytes.size)
        return false;
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_ANALYSIS);
    rule.runtime = runtime_via(&millicode_runtime);
    struct instruction call;
    struct machine ahead;
    if (search->site->is_calling) { /* a function that has its frame built has none yet */
        if (!find_call_before(&located->code, located->at, &call) ||
            !saves_link_register(architecture, &call))
            return false;
    } else if (run_millicode(&located->code, located->at, &ahead)) {
        find_caller(search, &ahead, &rule);
        rule.return_address = location_value((unsigned)__builtin_ctz(architecture->millicode_links), 0);
        site_add_note(search->arena, search->site, &millicode_runtime, 0);
    } else {
        return false;
    }
    rule_finish(&rule, architecture);
    candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
    return true;
}

/* No chain has t0. */
static void examine_record(const struct site_context *context)
{
    if (site_find_note(context->site, &millicode_runtime))
        context->site->record_state = RECORD_CALLER_LOST;
}

const struct runtime millicode_runtime = {
    .name = "millicode", .find_rules = find_rules, .examine_record = examine_record};
