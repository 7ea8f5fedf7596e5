#include "unwind/sites/frame_records.h"

#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/analysis/roots.h"
#include "unwind/analysis/straight_run.h"
#include "unwind/sites/generated_code.h"
#include "unwind/sites/signals.h"
#include "unwind/tables/tables.h"

#define UNREACHABLE_GOAL (UINT64_MAX / 2)

enum {
    PROLOGUE_REACH = 16,
    NO_HEIGHT = -2,
    REWRITER_BUDGET = 512,
    MAX_CALLS_AFTER_REWRITING =
        2, /* a hook for debuggers, and on arm64 one that turns matrix registers off */
};

/* Where a saved word is, from the frame pointer; false if the rule does not say. */
static bool offset_from_pointer(const struct rule *rule, struct location location, unsigned pointer,
                                int64_t *offset)
{
    const bool through_cfa =
        location.base == REGISTER_CFA && rule->cfa.kind == LOCATION_VALUE && rule->cfa.base == pointer;
    *offset = (int64_t)location.offset + (through_cfa ? rule->cfa.offset : 0);
    return location.kind == LOCATION_MEMORY && (through_cfa || location.base == pointer);
}

bool rule_goes_through_record(const struct rule *rule, const struct record_layout *record)
{
    int64_t saved_pointer, return_address;
    return offset_from_pointer(rule, rule->registers[record->pointer], record->pointer, &saved_pointer) &&
           offset_from_pointer(rule, rule->return_address, record->pointer, &return_address) &&
           saved_pointer == record->saved_pointer && return_address == record->return_address;
}

/* Whether the two saved words at least lie as a record needs them to. */
static bool has_room_for_record(const struct rule *rule, const struct record_layout *record)
{
    const struct location pointer = rule->registers[record->pointer], returns = rule->return_address;
    if (pointer.kind == LOCATION_UNDEFINED && returns.kind == LOCATION_VALUE)
        return false; /* neither is saved, as in longjmp() */
    if (rule->has_expression || pointer.base != returns.base)
        return true;
    return pointer.kind == LOCATION_MEMORY && returns.kind == LOCATION_MEMORY &&
           (int64_t)returns.offset - pointer.offset == record->return_address - record->saved_pointer;
}

/* Tables do not show it: gcc's CFI for arm64 goes by sp and says nothing of "mov x29, sp". */
static enum record_state replay_prologue(struct explorer *explorer, struct site *site,
                                         const struct site_code *located, bool has_saved)
{
    const struct architecture *architecture = site->architecture;
    uint64_t start, end;
    struct replay_query query = {site_readings(site, located).likelier, site->is_calling,
                                 .stops_when_linked = true};
    query.start = site_find_function(located, &start, &end) ? start : 0;

    struct replayed replayed;
    replay(explorer, &located->code, &query, &replayed);
    if (replayed_is_linked(&replayed, &located->code)) {
        if (site->is_calling)
            return RECORD_LINKED;
        /* Without a sure start, a guess may come from the function before. */
        if (!has_been_popped(&located->code, query.goal, architecture->record.pointer))
            return query.start || has_saved ? RECORD_LINKED : RECORD_CALLER_LOST;
        site->spoils_frame_pointer = false;
        return has_been_popped(&located->code, query.goal, architecture->lr) ? RECORD_CALLER_IN_LR
                                                                             : RECORD_CALLER_LOST;
    }
    if (replayed.confidence < CONFIDENCE_PROVEN)
        return RECORD_CALLER_LOST;

    /* Reached straight from the start. If the function goes on to link a record, this is its prologue. */
    const struct value *registers = replayed.machine.registers;
    const bool has_lr = has_link_register(architecture) &&
                        value_equals(registers[architecture->lr], value_initial(architecture->lr));
    const bool has_pointer =
        value_equals(registers[architecture->record.pointer], value_initial(architecture->record.pointer));
    query = (struct replay_query){
        {UNREACHABLE_GOAL, query.goal.isa}, .start = replayed.start, .stops_when_linked = true};
    replay(explorer, &located->code, &query, &replayed);
    if (!has_pointer || !replayed_is_linked(&replayed, &located->code))
        return RECORD_CALLER_LOST;
    site->spoils_frame_pointer = false;
    return has_lr ? RECORD_CALLER_IN_LR : RECORD_CALLER_LOST;
}

/* Go's CFI follows sp through a prologue that links a record, and never mentions the frame pointer. */
static bool table_hides_record(const struct site_code *located, uint64_t start)
{
    const struct code *code = &located->code;
    struct straight_run run;
    straight_run_start(&run, code, (struct position){start, code->architecture->isa});
    for (;;) {
        if (!straight_run_next(&run))
            return false;
        if (machine_is_linked(&run.machine, code))
            break;
        if (run.count > PROLOGUE_REACH || ends_block(&run.instruction) || is_call(&run.instruction))
            return false;
    }
    struct table_entry entry;
    struct rule rule;
    return tables_find(code->binary, run.at.address, &entry, &rule) &&
           rule.return_address.kind == LOCATION_MEMORY && rule.cfa.offset > code->architecture->word_size &&
           !register_in(rule.changed, code->architecture->record.pointer);
}

static bool has_hidden_record(struct explorer *explorer, const struct site *site,
                              const struct site_code *located)
{
    struct table_entry entry;
    if (!tables_find(site->binary, located->blamed, &entry, NULL) || !entry.is_one_function ||
        !table_hides_record(located, entry.start))
        return false;
    const struct replay_query query = {located->at, site->is_calling, .start = entry.start,
                                       .stops_when_linked = site->is_calling};
    struct replayed replayed;
    replay(explorer, &located->code, &query, &replayed);
    return replayed_is_linked(&replayed, &located->code);
}

/* The rule with the most confidence, and whether no other can be the true one. */
static const struct rule *find_best_rule(const struct site *site, bool *is_sure)
{
    size_t best = 0;
    *is_sure = true;
    for (size_t i = 1; i < site->rule_count; i++) {
        if (site->confidences[i] >= site->confidences[best])
            *is_sure = site->confidences[i] > site->confidences[best];
        if (site->confidences[i] > site->confidences[best])
            best = i;
    }
    *is_sure &= site->confidences[best] > CONFIDENCE_GUESS;
    return site->rules[best];
}

static bool may_be_linked(const struct rule *rule, const struct architecture *architecture)
{
    /* On x86-64, a table's CFA moves to the frame pointer with the very instruction that links it. */
    const bool table_would_show = !architecture->cfi_skips_epilogues && !rule->has_expression &&
                                  (rule->source == SOURCE_CFI || rule->source == SOURCE_SFRAME);
    return !table_would_show && register_in(rule->changed, architecture->record.pointer) &&
           has_room_for_record(rule, &architecture->record);
}

static bool saves_record(const struct rule *rule, const struct architecture *architecture)
{
    return register_in(rule->changed, architecture->record.pointer) &&
           rule->return_address.kind == LOCATION_MEMORY;
}

static enum record_state find_record_state(struct explorer *explorer, struct site *site,
                                           const struct site_code *located)
{
    const struct architecture *architecture = site->architecture;
    bool is_sure;
    const struct rule *rule = find_best_rule(site, &is_sure);
    if (rule_is_root(rule))
        return RECORD_ROOT;
    bool has_saved = saves_record(rule, architecture);
    for (size_t i = 0; i < site->rule_count && !is_sure; i++)
        has_saved &= saves_record(site->rules[i], architecture);
    if ((rule_goes_through_record(rule, &architecture->record) && has_saved) ||
        has_hidden_record(explorer, site, located))
        return RECORD_LINKED;
    site->spoils_frame_pointer = register_in(rule->changed, architecture->record.pointer);

    bool needs_replay = may_be_linked(rule, architecture);
    for (size_t i = 0; i < site->rule_count && !is_sure; i++)
        needs_replay |= may_be_linked(site->rules[i], architecture);
    const enum record_state state = needs_replay && located->code.bytes.size
                                        ? replay_prologue(explorer, site, located, has_saved)
                                        : RECORD_CALLER_LOST;
    if (state != RECORD_CALLER_LOST || site->is_calling || !has_link_register(architecture))
        return state;
    return is_sure && location_equals(rule->return_address, location_value(architecture->lr, 0))
               ? RECORD_CALLER_IN_LR
               : RECORD_CALLER_MAYBE_IN_LR;
}

/* The C++ runtime overwrites its record in one of its last calls, once no decision is left. */
static bool has_few_calls_left(struct explorer *explorer, const struct site *site,
                               const struct site_code *located)
{
    int calls = 0;
    bool has_branched = false;
    explorer_start(explorer, &located->code, located->at, REWRITER_BUDGET);
    while (calls <= MAX_CALLS_AFTER_REWRITING && explorer_next(explorer)) {
        if (is_call(&explorer->instruction) && !calls++ && has_branched)
            return false;
        has_branched |= explorer->instruction.flow == FLOW_JUMP;
        explorer_execute(explorer);
        explorer_follow(explorer);
    }
    /* Its very last call may just hand the exception on. */
    return calls <= MAX_CALLS_AFTER_REWRITING && (calls || !site->is_calling);
}

void examine_frame_record(struct explorer *explorer, struct site *site)
{
    struct site_code located;
    if (site->role == ROLE_SIGNAL_RETURN) {
        site->record_state = RECORD_CALLER_LOST;
        site->spoils_frame_pointer = false;
    } else if (site->binary && site->binary->jit) {
        site->record_state = (uint8_t)generated_record_state(explorer, site);
    } else if (!site_locate(site, &located) || (!site->rule_count && !located.code.bytes.size)) {
        site->record_state = RECORD_UNKNOWN;
    } else if (!site->rule_count) {
        site->record_state = RECORD_CALLER_LOST;
        site->spoils_frame_pointer = true;
    } else {
        site->record_state = (uint8_t)find_record_state(explorer, site, &located);
        site->may_have_rewritten = site->rewriter_start && has_few_calls_left(explorer, site, &located);
        if (site->may_have_rewritten)
            site->record_state = RECORD_CALLER_LOST;
        uint64_t start, end;
        site->starts_thread = site->is_calling && site_find_function(&located, &start, &end) &&
                              ends_thread(&located.code, (struct position){start, located.at.isa}, end);
        if (site->is_calling && site->architecture->signalling_calls)
            site->signal_distance = distance_to_own_signal(&located.code, located.at);
    }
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

int32_t record_height(struct explorer *explorer, struct site *site)
{
    if (!site->record_height)
        site->record_height = find_record_height(explorer, site) + 1;
    return site->record_height - 1;
}

bool link_register_is_caller(const struct site *interrupted, const struct site *returns_to)
{
    struct site_code callee, caller;
    uint64_t start, end;
    if (!site_locate(interrupted, &callee) || !site_locate(returns_to, &caller))
        return false;
    site_find_function(&callee, &start, &end);
    const bool in_same_binary = interrupted->binary == returns_to->binary;
    if (in_same_binary && (!end || (caller.blamed >= start && caller.blamed < end)))
        return false; /* left by a call of its own, or recursion: there is no telling which */
    if (interrupted->architecture->return_restores_lr)
        return true;
    struct instruction call;
    return in_same_binary && find_call_before(&caller.code, caller.at, &call) && call.flow == FLOW_CALL &&
           call.target == start;
}
