#include "unwind/sites/frame_records.h"

#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/runtime.h"
#include "unwind/sites/fragments.h"
#include "unwind/sites/hooks.h"

#define UNREACHABLE_GOAL (UINT64_MAX / 2)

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
    struct replay_query query = {site_isa_candidates(site, located).likelier, site->is_calling,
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
        site->clobbers_frame_pointer = false;
        return has_been_popped(&located->code, query.goal, architecture->lr) ? RECORD_CALLER_IN_LR
                                                                             : RECORD_CALLER_LOST;
    }
    if (replayed.confidence < CONFIDENCE_PROVEN)
        return RECORD_CALLER_LOST;

    /* Reached straight from the start. If the function goes on to link a record, this is its prologue. */
    const struct value *registers = replayed.machine.registers;
    const bool has_lr = machine_has_lr(&replayed.machine, architecture);
    const bool has_pointer =
        value_equals(registers[architecture->record.pointer], value_initial(architecture->record.pointer));
    query = (struct replay_query){
        {UNREACHABLE_GOAL, query.goal.isa}, .start = replayed.start, .stops_when_linked = true};
    replay(explorer, &located->code, &query, &replayed);
    if (!has_pointer || !replayed_is_linked(&replayed, &located->code))
        return RECORD_CALLER_LOST;
    site->clobbers_frame_pointer = false;
    return has_lr ? RECORD_CALLER_IN_LR : RECORD_CALLER_LOST;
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
    const bool table_would_show = architecture->sites->shows_link && architecture->sites->shows_link(rule);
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
    if (rule_goes_through_record(rule, &architecture->record) && has_saved)
        return RECORD_LINKED;
    site->clobbers_frame_pointer = register_in(rule->changed, architecture->record.pointer);

    bool needs_replay = may_be_linked(rule, architecture);
    for (size_t i = 0; i < site->rule_count && !is_sure; i++)
        needs_replay |= may_be_linked(site->rules[i], architecture);
    const enum record_state state = needs_replay && located->code.bytes.size
                                        ? replay_prologue(explorer, site, located, has_saved)
                                        : RECORD_CALLER_LOST;
    if (state != RECORD_CALLER_LOST)
        return state;
    uint64_t start, end;
    struct table_entry entry;
    const bool has_table = tables_find(site->module, located->blamed, &entry, NULL);
    const bool is_cold_part = has_table && entry.is_one_function &&
                              rule->return_address.kind == LOCATION_MEMORY &&
                              !site_find_function(located, &start, &end);
    if (needs_replay && has_saved && (is_cold_part || !has_table) &&
        fragment_rejoins_linked(explorer, site, located))
        return RECORD_LINKED;
    /* In a cold part, the link register can be left from a call that the rest of the function has made. */
    if (site->is_calling || !has_link_register(architecture) || is_cold_part)
        return state;
    return is_sure && location_equals(rule->return_address, location_value(architecture->lr, 0))
               ? RECORD_CALLER_IN_LR
               : RECORD_CALLER_MAYBE_IN_LR;
}

void examine_frame_record(const struct site_context *context)
{
    struct site *site = context->site;
    if (site->rule_count) {
        site->record_state = (uint8_t)find_record_state(context->explorer, site, context->located);
    } else {
        site->record_state = RECORD_CALLER_LOST;
        site->clobbers_frame_pointer = true;
    }
    for_each_runtime_with (examine_record, runtime)
        runtime->examine_record(context);
}
