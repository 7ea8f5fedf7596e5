/* A coroutine's entry is a root. Either its first function has a sentinel for a return address, or a stub of
 * assembly calls that function. This also knows where swapcontext() has left one stack for another. */
#include "unwind/analysis/forward.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/straight_run.h"
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"

enum {
    MAX_STUB_INSTRUCTIONS = 12,
    MAX_STUB_SIZE = 64,
    MAX_SWITCH_SIZE = 512,
    EXIT_CODE_SIZE = 30,
    MAX_TO_TEST = 5,     /* instructions of __start_context, up to its test of uc_link */
    MAX_MAKER_SIZE = 64, /* from where make_fcontext() takes its sentinel's address to the sentinel */
};

extern const struct runtime coroutines_runtime;

static bool is_callee_saved_at_entry(const struct architecture *architecture, struct value value)
{
    return value.kind != VALUE_UNKNOWN && register_in(architecture->callee_saved, value.base);
}

static bool is_direct_jump(const struct instruction *instruction, bool is_conditional)
{
    return instruction->flow == FLOW_JUMP && (instruction->condition != CONDITION_ALWAYS) == is_conditional;
}

/* glibc's __start_context, which makecontext() uses: it finds uc_link through a callee-saved register, and
 * goes on to either setcontext() or exit(). */
static bool is_start_context(const struct code *code, struct position at)
{
    const struct architecture *architecture = code->architecture;
    struct straight_run run;
    straight_run_start(&run, code, at);
    do {
        if (!straight_run_next(&run) || run.count > MAX_TO_TEST)
            return false;
    } while (run.instruction.flow == FLOW_NEXT);
    const bool by_sp = is_callee_saved_at_entry(architecture, run.machine.registers[architecture->sp]);
    if (!is_direct_jump(&run.instruction, true) || machine_sp_change(&run.machine, architecture) ||
        !(by_sp ||
          is_callee_saved_at_entry(architecture, run.machine.registers[architecture->system_call_result])) ||
        !straight_run_next(&run))
        return false;
    return by_sp ? run.instruction.flow == FLOW_CALL : is_direct_jump(&run.instruction, false);
}

/* The same for i386, where it is the end of makecontext(): lea (%esp,%ebx,4), %esp; cmpl $0, (%esp); je. */
static const uint8_t exit_code[] = {0x8d, 0x24, 0x9c, 0x83, 0x3c, 0x24, 0x00, 0x74};

static bool is_i386_exit_code(const struct code *code, struct position at)
{
    return at.isa == ISA_I386 &&
           span_starts_with(code_from(code, at.address), (struct span){exit_code, sizeof exit_code});
}

static bool is_in_i386_exit_code(const struct site_code *located)
{
    for (uint64_t back = 0; located->at.isa == ISA_I386 && back <= EXIT_CODE_SIZE; back++)
        if (is_i386_exit_code(&located->code, (struct position){located->at.address - back, ISA_I386}))
            return true;
    return false;
}

static bool is_address_taken_before(const struct code *code, struct position at)
{
    const unsigned stride = isa_alignment(at.isa);
    for (uint64_t back = stride; back <= MAX_MAKER_SIZE; back += stride) {
        struct instruction instruction;
        const struct effect *effect = &instruction.effects[0];
        if (code_decode(code, (struct position){at.address - back, at.isa}, &instruction) &&
            instruction.effect_count == 1 && effect->operation == OP_ADD_CONSTANT &&
            effect->base == REGISTER_ZERO &&
            position_of_pointer(code->architecture, (uint64_t)effect->constant).address == at.address)
            return true;
    }
    return false;
}

/* Boost.Context's make_fcontext() uses a label of its own, where _exit(0) is called. */
static bool is_finish_label(const struct code *code, struct position at)
{
    struct straight_run run;
    straight_run_start(&run, code, at);
    while (straight_run_next(&run) && run.count <= 3 && !ends_block(&run.instruction) &&
           !sp_change(code, &run.instruction))
        if (run.instruction.flow == FLOW_CALL)
            return is_address_taken_before(code, at);
    return false;
}

static void classify(const struct site_context *context)
{
    struct site *site = context->site;
    const struct site_code *located = context->located;
    if (site->role != ROLE_NONE)
        return;
    struct table_entry entry;
    if (is_start_context(&located->code, located->at) || is_i386_exit_code(&located->code, located->at) ||
        is_finish_label(&located->code, located->at))
        site->role = ROLE_SENTINEL;
    else if (tables_find(site->module, located->at.address, &entry, NULL) &&
             entry.start == located->at.address)
        site->role = ROLE_FUNCTION_START;
}

/* What a context switch has left in callee-saved registers, or on the new stack. No function that was called
 * would take its callee from there. */
static bool calls_what_was_handed_over(const struct straight_run *run)
{
    const struct architecture *architecture = run->code->architecture;
    struct machine after = run->machine;
    machine_execute(&after, run->code, &run->instruction);
    const struct value target = after.registers[REGISTER_TARGET];
    return run->instruction.flow == FLOW_CALL_INDIRECT &&
           (is_callee_saved_at_entry(architecture, target) ||
            (target.kind == VALUE_LOADED && target.base == architecture->sp &&
             machine_sp_change(&after, architecture) > 0));
}

/* The whole function is such a call, without a frame, and a trap or what __start_context does. */
static bool is_entry_stub(const struct code *code, struct position start, uint64_t end)
{
    struct straight_run run;
    bool has_called = false;
    straight_run_start(&run, code, start);
    while (straight_run_next(&run) && run.count <= MAX_STUB_INSTRUCTIONS && run.at.address < end) {
        if (has_called && is_start_context(code, run.at))
            return true;
        if (run.machine.slot_count ||
            (is_call(&run.instruction) && !has_called && !calls_what_was_handed_over(&run)))
            return false;
        has_called |= is_call(&run.instruction);
        if (ends_block(&run.instruction))
            return has_called && run.instruction.flow == FLOW_TRAP;
    }
    return false;
}

/* glibc's __start_context for RISC-V, whose CFI takes the zero frame pointer for the return address. */
static bool has_null_return(const struct rule_search *search)
{
    if (!search->table_rule ||
        !location_equals(search->table_rule->return_address,
                         location_value(search->site->architecture->record.pointer, 0)))
        return false;
    struct straight_run run;
    straight_run_start(&run, &search->located->code,
                       (struct position){search->table_entry.start, search->located->at.isa});
    return straight_run_next(&run) && calls_what_was_handed_over(&run);
}

static bool is_root(const struct rule_search *search)
{
    const struct site_code *located = search->located;
    const struct table_entry *entry = &search->table_entry;
    uint64_t start, end;
    if ((search->table_rule && (!entry->is_one_function || entry->end - entry->start > MAX_STUB_SIZE)) ||
        !site_find_function(located, &start, &end) || end - start > MAX_STUB_SIZE)
        return false;
    const struct position first = {start, search->isas.likelier.isa};
    return is_entry_stub(&located->code, first, end) || is_start_context(&located->code, first);
}

/* The CFI of glibc's swapcontext() for x86 is that of its entry throughout, even once it has loaded sp
 * from the other context. */
static bool has_outlived_table(const struct rule_search *search)
{
    const struct architecture *architecture = search->site->architecture;
    const struct site_code *located = search->located;
    const struct rule *rule = search->table_rule;
    if (search->site->is_calling || has_link_register(architecture) || !rule || rule->changed ||
        !location_equals(rule->cfa, location_value(architecture->sp, architecture->word_size)) ||
        located->at.address - search->table_entry.start > MAX_SWITCH_SIZE)
        return false;
    bool has_loaded = false;
    struct instruction instruction;
    for (struct position at = {search->table_entry.start, located->at.isa};
         at.address < located->at.address && code_decode(&located->code, at, &instruction);
         at.address += instruction.size) {
        const struct effect *effect = &instruction.effects[0];
        has_loaded = !ends_block(&instruction) &&
                     (has_loaded || (instruction.effect_count == 1 && effect->operation == OP_LOAD &&
                                     effect->value == architecture->sp &&
                                     !register_in(architecture->frame_bases, effect->base)));
    }
    return has_loaded;
}

static bool find_rules(const struct rule_search *search)
{
    struct rule rule;
    if (!search->located->code.bytes.size)
        return false;
    if (is_root(search) || has_null_return(search) || is_in_i386_exit_code(search->located)) {
        rule_init_as_root(&rule, search->site->architecture);
        candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
        return true;
    }
    if (!has_outlived_table(search))
        return false;
    const struct forward_query onward = {search->located->at, .predication = UNPREDICATED};
    if (analyse_forward(search->explorer, &search->located->code, &onward, &rule).confidence ==
        CONFIDENCE_PROVEN)
        candidates_add(search->candidates, &rule, CONFIDENCE_PROVEN);
    site_add_note(search->arena, search->site, &coroutines_runtime, 0);
    return true;
}

static void examine_record(const struct site_context *context)
{
    if (site_find_note(context->site, &coroutines_runtime))
        context->site->record_state = RECORD_SWITCHED;
}

static bool switches_stack(const struct snapshot_walk *walk, size_t depth, struct site *site)
{
    (void)walk;
    (void)depth;
    return site_find_note(site, &coroutines_runtime) != NULL;
}

const struct runtime coroutines_runtime = {
    .name = "coroutines",
    .classify = classify,
    .find_rules = find_rules,
    .examine_record = examine_record,
    .switches_stack = switches_stack,
};
