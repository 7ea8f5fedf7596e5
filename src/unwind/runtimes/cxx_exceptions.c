/* To deliver an exception, libgcc's _Unwind_RaiseException and _Unwind_Resume overwrite the registers that
 * they have saved with those of the handler's frame, and then return. A walk through them must not mix the
 * two stacks. The note of a site in such a function holds the offset of its start. */
#include "unwind/analysis/hooks.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/runtime.h"
#include "unwind/runtimes/cxx_arm_wrapper.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/walk/trial.h"

enum {
    MAX_FRAMES_TO_POINTER = 4,
    BUDGET = 512,
    MAX_CALLS_AFTER_OVERWRITING = 2, /* _Unwind_DebugHook, and on arm64 __arm_za_disable */
    NO_HEIGHT = -1,
    ARGUMENTS_SLACK = 32,
    MIN_FRAME_SIZE = 1024, /* with two contexts */
    MAX_EPILOGUE_INSTRUCTIONS = 48,
    MAX_FRAMES_TO_HANDLER = 32,
};

extern const struct runtime cxx_exceptions_runtime;

/* They save the registers in which they hand the exception over. _dl_runtime_resolve saves more. */
static bool jumps_to_handlers(const struct architecture *architecture, const struct rule *rule)
{
    const uint32_t link = has_link_register(architecture) ? REGISTER_BIT(architecture->lr) : 0;
    const uint32_t unusual = rule->changed & ~architecture->callee_saved & ~link;
    const int first =
        architecture->exception_registers ? __builtin_ctz(architecture->exception_registers) : 0;
    return rule->source == SOURCE_CFI && rule->registers[first].kind == LOCATION_MEMORY &&
           !(unusual & ~architecture->exception_registers);
}

/* The unwinder's last step but one, on arm64 and RISC-V: the registers are already the handler's, and sp is
 * not. */
static bool is_about_to_land(const struct site *site, const struct site_code *located,
                             const struct rule *rule)
{
    const struct architecture *architecture = site->architecture;
    struct instruction instruction;
    return !site->is_calling && (architecture->id == ARCH_ARM64 || architecture->id == ARCH_RISCV64) &&
           location_equals(rule->cfa, location_value(architecture->sp, 0)) &&
           code_decode(&located->code, located->at, &instruction) && instruction.effect_count &&
           instruction.effects[0].operation == OP_ADD && instruction.effects[0].value == architecture->sp &&
           code_decode(&located->code,
                       (struct position){located->at.address + instruction.size, located->at.isa},
                       &instruction) &&
           instruction.flow == FLOW_RETURN;
}

/* gcc's CFI for RISC-V gives up the saved registers one by one, so the rule at the last call must tell. */
static bool is_in_unwinder_epilogue(const struct rule_search *search)
{
    const struct code *code = &search->located->code;
    if (search->site->is_calling || !has_link_register(code->architecture) ||
        search->table_rule->cfa.offset < MIN_FRAME_SIZE)
        return false;
    struct position at = search->located->at;
    struct instruction instruction;
    for (int passed = 0; passed < MAX_EPILOGUE_INSTRUCTIONS && step_back(code, &at, &instruction); passed++) {
        struct table_entry entry;
        struct rule rule;
        if (instruction.flow != FLOW_NEXT)
            return is_call(&instruction) && tables_find(code->module, at.address, &entry, &rule) &&
                   jumps_to_handlers(code->architecture, &rule);
    }
    return false;
}

static bool find_rules(const struct rule_search *search)
{
    struct site *site = search->site;
    if (!search->table_rule)
        return false;
    if (is_about_to_land(site, search->located, search->table_rule))
        return true;
    if (jumps_to_handlers(site->architecture, search->table_rule) || is_in_unwinder_epilogue(search)) {
        uint64_t *start = site_add_note(search->arena, site, &cxx_exceptions_runtime, sizeof *start);
        *start = site->offset - (search->located->at.address - search->table_entry.start);
        site->is_watched = true;
    }
    return false;
}

/* A jump ahead of the first call counts as too many calls. */
static int count_calls_left(struct explorer *explorer, const struct site_code *located)
{
    int calls = 0;
    bool has_branched = false;
    explorer_start(explorer, &located->code, located->at, BUDGET);
    while (calls <= MAX_CALLS_AFTER_OVERWRITING && explorer_next(explorer)) {
        if (is_call(&explorer->instruction) && !calls++ && has_branched)
            return MAX_CALLS_AFTER_OVERWRITING + 1;
        has_branched |= explorer->instruction.flow == FLOW_JUMP;
        explorer_execute(explorer);
        explorer_follow(explorer);
    }
    return calls;
}

/* The unwinder overwrites its record in one of its last calls, once no decision is left. */
static bool has_few_calls_left(struct explorer *explorer, const struct site *site,
                               const struct site_code *located)
{
    const int calls = count_calls_left(explorer, located);
    /* Its very last call may just hand the exception on. */
    return calls <= MAX_CALLS_AFTER_OVERWRITING && (calls || !site->is_calling);
}

static void examine_record(const struct site_context *context)
{
    struct site *site = context->site;
    if (site_find_note(site, &cxx_exceptions_runtime) &&
        has_few_calls_left(context->explorer, site, context->located))
        site->record_state = RECORD_OVERWRITTEN;
}

static int32_t find_record_height(struct explorer *explorer, const struct site *site)
{
    struct site_code located;
    uint64_t start, end;
    if (!site_locate(site, &located) || !site_find_function(&located, &start, &end))
        return NO_HEIGHT;
    /* The site itself may be in a landing pad, to which no path leads. */
    const struct replay_query query = {located.at, .start = start, .stops_at_call = true};
    struct replayed replayed;
    replay(explorer, &located.code, &query, &replayed);
    const struct value sp = replayed.machine.registers[site->architecture->sp],
                       pointer = replayed.machine.registers[site->architecture->record.pointer];
    if (!replayed_is_linked(&replayed, &located.code) || !value_is_based_on(sp, pointer.base))
        return NO_HEIGHT;
    const int64_t height = (int64_t)pointer.offset - sp.offset;
    return height >= 0 && height < INT32_MAX ? (int32_t)height : NO_HEIGHT;
}

/* How far above sp the function's record lies once its prologue has run. Negative if it links none. */
static int32_t record_height(struct site_cache *cache, struct site *site)
{
    static const char key;
    int32_t *height = site_find_note(site, &key);
    if (!height) {
        height = site_add_note(&cache->sites, site, &key, sizeof *height);
        *height = find_record_height(&cache->explorer, site);
    }
    return *height;
}

static bool calls_elsewhere(const struct site *caller, const struct site *site, uint64_t start)
{
    return caller->callee && (caller->module != site->module || caller->callee != start);
}

/* Runtimes call the unwinder by name: directly, or through the PLT or the GOT. */
static bool calls_by_pointer(const struct site *caller)
{
    struct site_code located;
    struct instruction call;
    return site_locate(caller, &located) && find_call_before(&located.code, located.at, &call) &&
           call.flow == FLOW_CALL_INDIRECT && call.effect_count && call.effects[0].base < GENERAL_REGISTERS;
}

static bool is_in_last_call(const struct snapshot_walk *walk, const struct site *site)
{
    struct site_code located;
    return site_locate(site, &located) && !count_calls_left(&walk->scope->cache->explorer, &located);
}

static bool has_record_at(const struct snapshot_walk *walk, uint64_t pointer)
{
    const struct architecture *architecture = walk->stack->architecture;
    uint64_t return_address;
    if (!frame_stack_read(walk->stack, pointer + (uint64_t)architecture->record.return_address,
                          architecture->word_size, &return_address))
        return false;
    const struct site *caller = site_returned_to(walk->scope, &return_address);
    return caller && caller->role == ROLE_AFTER_CALL;
}

/* Whether the frame pointer of the frame at `depth` lies elsewhere than its function has put it. `is_likely`
 * settles it where that place is not known. */
static bool has_foreign_pointer(const struct snapshot_walk *walk, size_t depth, struct site *site,
                                bool is_likely)
{
    struct frame_stack *stack = walk->stack;
    const struct architecture *architecture = stack->architecture;
    const struct record_layout *record = &architecture->record;
    const int32_t height = record_height(walk->scope->cache, site);
    const uint64_t expected = stack->frames.items[depth].sp + (uint64_t)height;
    uint64_t pointer;
    if (height < 0)
        return is_likely && site->rules[0]->cfa.base == record->pointer;
    if (!frame_stack_register(stack, depth, record->pointer, &pointer) || pointer == expected)
        return false;
    if (site->rules[0]->cfa.base == architecture->sp)
        return true;
    /* After alloca it lies higher, but then no record is in the usual place. */
    if (has_record_at(walk, expected))
        return true;
    /* Where calls take their arguments from the stack, not all have as many as the first. */
    for (uint64_t at = expected - ARGUMENTS_SLACK;
         architecture->analysis->pushes_arguments && at <= expected + ARGUMENTS_SLACK;
         at += architecture->word_size) {
        uint64_t outer;
        if (frame_stack_read(stack, at, architecture->word_size, &outer) && at < outer && outer <= pointer &&
            has_record_at(walk, at))
            return true;
    }
    return false;
}

/* No call of the unwinder is pending twice. The handler's own is, once its address is in the unwinder's
 * frame. */
static bool caller_recurs(const struct snapshot_walk *walk, size_t depth, const struct step *step)
{
    struct step next = *step;
    for (int frames = 0; next.site && frames < MAX_FRAMES_TO_HANDLER; frames++) {
        take_step(walk, depth++, &next);
        if (!next.site->has_rules)
            site_find_rules(walk->scope->cache, next.site);
        next = choose_step(walk, depth, next.site);
        if (next.site == step->site)
            return true;
    }
    return false;
}

/* Whether `step` rests on a word that has been overwritten. */
static bool step_is_overwritten(const struct snapshot_walk *walk, size_t depth, struct site *site,
                                const struct step *step)
{
    const uint64_t *start = site_find_note(site, &cxx_exceptions_runtime);
    if (!start)
        return false;
    if (calls_elsewhere(step->site, site, *start))
        return true;
    const bool is_late = site_record_state(walk->scope->cache, site) == RECORD_OVERWRITTEN;
    if (is_late && run_trial(walk, depth, *step) < TRIAL_SOUND)
        return true;
    /* With no record to check, a handler's frame can pass for the caller, as LuaJIT's does. */
    if ((is_late || is_in_last_call(walk, site)) &&
        (caller_recurs(walk, depth, step) ||
         (calls_by_pointer(step->site) && record_height(walk->scope->cache, step->site) < 0)))
        return true;
    /* The frame pointer is overwritten first. It belongs to the nearest caller that has changed it. */
    struct step next = *step;
    for (int frames = 0; next.site && frames < MAX_FRAMES_TO_POINTER; frames++) {
        take_step(walk, depth++, &next);
        struct site *caller = next.site;
        if (!caller->has_rules)
            site_find_rules(walk->scope->cache, caller);
        if (caller->rule_count != 1 || !caller->is_calling)
            break;
        if (register_in(caller->rules[0]->changed, site->architecture->record.pointer))
            return has_foreign_pointer(walk, depth, caller, is_late);
        next = try_rule(walk, depth, caller->rules[0], caller->confidences[0]);
    }
    return false;
}

static void check_step(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    if (step->site && step_is_overwritten(walk, depth, site, step))
        *step = (struct step){.end = END_BAD_MEMORY, .is_overwritten = true};
}

const struct runtime cxx_exceptions_runtime = {
    .name = "c++",
    .find_rules = find_rules,
    .examine_record = examine_record,
    .check_step = check_step,
    .recover = recover_from_arm_wrapper,
};
