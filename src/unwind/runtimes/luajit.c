/* LuaJIT's interpreter for x86-64. One row of CFI stands for all of its assembly, though that has prologues,
 * epilogues and subroutines too. */
#include "unwind/analysis/forward.h"
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/tables/tables.h"

enum {
    FRAME_SIZE = 80,
    MAX_SUBROUTINE = 24, /* instructions */
    MIN_CODE_SIZE = 8192,
};

extern const struct runtime luajit_runtime;

static bool is_interpreter(const struct rule_search *search)
{
    const struct architecture *architecture = search->site->architecture;
    const struct table_entry *entry = &search->table_entry;
    const struct location cfa = location_value(architecture->sp, FRAME_SIZE);
    struct table_entry same;
    struct rule first;
    return architecture->id == ARCH_X86_64 && search->table_rule && search->located->code.bytes.size &&
           location_equals(search->table_rule->cfa, cfa) && entry->end - entry->start >= MIN_CODE_SIZE &&
           tables_find(search->site->module, entry->start, &same, &first) && location_equals(first.cfa, cfa);
}

static unsigned pushed_register(const struct code *code, const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++)
        if (instruction->effects[i].operation == OP_STORE && sp_change(code, instruction) < 0)
            return instruction->effects[i].value;
    return NO_REGISTER;
}

/* lj_fff_gcstep pops its return address into the interpreter's frame, and pushes it back to return. */
static bool find_subroutine_rule(const struct rule_search *search, struct rule *rule)
{
    const struct code *code = &search->located->code;
    const struct architecture *architecture = code->architecture;
    struct machine machine;
    machine_init(&machine, architecture);
    struct position at = search->located->at;
    struct instruction instruction;
    unsigned pushed = NO_REGISTER;
    for (int count = 0; count < MAX_SUBROUTINE && code_decode(code, at, &instruction); count++) {
        if (instruction.flow == FLOW_RETURN && pushed != NO_REGISTER) {
            const struct value target = machine.registers[pushed];
            rule_init(rule, architecture, SOURCE_ANALYSIS);
            rule->cfa.offset += machine_sp_change(&machine, architecture);
            if (!rule->cfa.offset)
                rule->return_address = target.kind == VALUE_LOADED
                                           ? location_memory(target.base, target.offset)
                                           : location_value(target.base, target.offset);
            rule->runtime = runtime_via(&luajit_runtime);
            rule_finish(rule, architecture);
            return target.kind != VALUE_UNKNOWN && target.base < GENERAL_REGISTERS;
        }
        if (instruction.flow != FLOW_NEXT && !is_call(&instruction))
            return false;
        pushed = pushed_register(code, &instruction);
        at.address += instruction.size;
        if (!is_call(&instruction))
            machine_execute(&machine, code, &instruction);
    }
    return false;
}

static bool find_rules(const struct rule_search *search)
{
    if (!is_interpreter(search))
        return false;
    const struct forward_query query = {
        .at = search->located->at, .predication = UNPREDICATED, .uses_tables = true};
    struct rule rule;
    if (!find_subroutine_rule(search, &rule) &&
        (search->site->is_calling ||
         analyse_forward(search->explorer, &search->located->code, &query, &rule).confidence !=
             CONFIDENCE_PROVEN))
        return false;
    candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
    return true;
}

const struct runtime luajit_runtime = {.name = "luajit", .find_rules = find_rules};
