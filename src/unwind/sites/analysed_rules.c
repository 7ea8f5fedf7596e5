#include "unwind/sites/analysed_rules.h"

#include "unwind/analysis/forward.h"
#include "unwind/analysis/hooks.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/sites/hooks.h"

/* What an analysis needs to count beside a table's rule. */
static enum confidence least_against_table(const struct rule *table_rule)
{
    if (!table_rule || table_rule->source == SOURCE_EXIDX)
        return CONFIDENCE_GUESS;
    return rule_is_root(table_rule) ? CONFIDENCE_PROVEN : CONFIDENCE_LIKELY;
}

static bool callee_returns(const struct rule_search *search, struct position return_address)
{
    struct instruction call;
    if (!find_call_before(&search->located->code, return_address, &call))
        return false;
    if (call.flow != FLOW_CALL)
        return call.is_inlined_call;
    const struct forward_query query = {.at = {call.target, call.target_isa}, .predication = UNPREDICATED};
    struct rule rule;
    const struct forward_finding found =
        analyse_forward(search->explorer, &search->located->code, &query, &rule);
    return found.confidence == CONFIDENCE_PROVEN && found.met_return;
}

/* Returns the weakest of the findings. */
static struct forward_finding add_forward_rules(const struct rule_search *search, struct position at,
                                                uint64_t function_end, enum confidence cap)
{
    struct forward_query query = {
        .at = at,
        .is_return_address = search->site->is_calling,
        .callee_returns = search->site->is_calling && callee_returns(search, at),
        .predication = UNPREDICATED,
        .uses_tables = search->uses_tables,
        .function_end = function_end,
        .may_be_hand_written = !search->table_rule || search->table_rule->source == SOURCE_EXIDX,
    };
    /* Among conditional instructions the frame can depend on the flags, so each outcome gives a rule. */
    const struct analysis_hooks *hooks = search->site->architecture->analysis;
    if (!query.is_return_address && hooks->find_predication)
        query.predication = hooks->find_predication(&search->located->code, at);

    const enum confidence least = least_against_table(search->table_rule);
    struct forward_finding weakest = {.confidence = CONFIDENCE_PROVEN};
    for (int outcomes = query.predication.holds == CONDITION_ALWAYS ? 1 : 2; outcomes;
         outcomes--, query.predication.holds ^= 1) {
        struct rule rule;
        const struct forward_finding found =
            analyse_forward(search->explorer, &search->located->code, &query, &rule);
        weakest.confidence = MIN(weakest.confidence, found.confidence);
        weakest.discards_link_register |= found.discards_link_register;
        if (found.confidence < least)
            continue;
        if (search->table_rule && rule_agrees(&rule, search->table_rule))
            rule.source = search->table_rule->source;
        candidates_add(search->candidates, &rule, MIN(found.confidence, cap));
    }
    return weakest;
}

static enum confidence add_replayed_rule(const struct rule_search *search, const struct replay_query *query,
                                         enum confidence cap)
{
    struct replayed replayed;
    replay(search->explorer, &search->located->code, query, &replayed);
    struct rule rule;
    if ((search->table_rule && replayed.confidence < CONFIDENCE_LIKELY) ||
        !replayed_rule(&replayed, &search->located->code, &rule))
        return CONFIDENCE_NONE;
    cap = replayed.rival_start ? MIN(cap, CONFIDENCE_LIKELY) : cap;
    candidates_add(search->candidates, &rule, MIN(replayed.confidence, cap));
    if (!search->table_rule && replayed_rule_by_pointer(&replayed, &search->located->code, &rule))
        candidates_add(search->candidates, &rule, MIN(replayed.confidence, cap));
    if (replayed.rival_start) {
        struct replay_query from_rival = *query;
        from_rival.start = replayed.rival_start;
        from_rival.doubts_start = true;
        add_replayed_rule(search, &from_rival, cap);
    }
    return replayed.confidence;
}

void add_rule_from_start(const struct rule_search *search)
{
    const struct replay_query query = {
        .goal = search->located->at,
        .is_return_address = search->site->is_calling,
        .start = search->table_entry.start,
    };
    add_replayed_rule(search, &query, CONFIDENCE_PROVEN);
}

static bool settles(struct forward_finding found)
{
    return found.confidence == CONFIDENCE_PROVEN || found.discards_link_register;
}

static void analyse_without_table(const struct rule_search *search, struct position at, enum confidence cap)
{
    uint64_t start, end;
    const bool knows_start = site_find_function(search->located, &start, &end);
    const struct forward_finding found = add_forward_rules(search, at, end, cap);
    const struct replay_query query = {
        .goal = at,
        .is_return_address = search->site->is_calling,
        .start = knows_start ? start : 0,
        .doubts_start = found.confidence == CONFIDENCE_LIKELY,
    };
    if (!settles(found))
        add_replayed_rule(search, &query, cap);
}

static void check_exidx(const struct rule_search *search, struct position at, enum confidence cap)
{
    const struct forward_finding found = add_forward_rules(search, at, search->table_entry.end, cap);
    /* An entry begins with a function, though perhaps not with this one. */
    struct replay_query query = {
        .goal = at, .is_return_address = search->site->is_calling, .start = search->table_entry.start};
    if (settles(found) || add_replayed_rule(search, &query, cap) == CONFIDENCE_PROVEN)
        return;
    query.start = 0;
    /* It says nothing of a path that leaves by a tail call before the prologue, so even a guess contests it.
     */
    const bool is_contested =
        add_replayed_rule(search, &query, cap) != CONFIDENCE_NONE || found.confidence == CONFIDENCE_GUESS;
    candidates_add(search->candidates, search->table_rule,
                   is_contested ? CONFIDENCE_GUESS : MIN(CONFIDENCE_LIKELY, cap));
}

bool doubts_table_outside_calls(const struct rule_search *search)
{
    const struct rule *rule = search->table_rule;
    return !search->site->is_calling ||
           is_call_misdescribed(&search->located->code, search->located->at, rule) ||
           location_equals(rule->return_address, location_value(search->site->architecture->lr, 0));
}

/* clang leaves the CFI of the block before to one that lies after the epilogue, and is reached before the
 * prologue. */
static bool is_reached_without_frame(const struct rule_search *search, const struct replay_query *query)
{
    const struct architecture *architecture = search->site->architecture;
    if (!query->start || !register_in(architecture->frame_pointers, search->table_rule->cfa.base))
        return false;
    struct replayed replayed;
    replay(search->explorer, &search->located->code, query, &replayed);
    return replayed.confidence == CONFIDENCE_PROVEN &&
           value_equals(replayed.machine.registers[architecture->sp], value_initial(architecture->sp));
}

void check_cfi_of_epilogues(const struct rule_search *search, struct position at, enum confidence cap)
{
    const struct rule *table_rule = search->table_rule;
    if (settles(add_forward_rules(search, at, search->table_entry.end, cap)))
        return;
    uint64_t start, end;
    const struct replay_query query = {
        .goal = at, .start = site_find_function(search->located, &start, &end) ? start : 0};
    /* A replay would lose track of sp wherever the CFI has had to give it up. */
    if (rule_is_root(table_rule) ||
        (table_rule->cfa.base != search->site->architecture->sp &&
         !has_been_popped(&search->located->code, at, table_rule->cfa.base) && !search->site->is_calling &&
         !is_reached_without_frame(search, &query))) {
        candidates_add(search->candidates, table_rule, CONFIDENCE_PROVEN);
        return;
    }
    const bool is_contested = add_replayed_rule(search, &query, cap) != CONFIDENCE_NONE;
    candidates_add(search->candidates, table_rule,
                   is_contested ? CONFIDENCE_GUESS : MIN(CONFIDENCE_LIKELY, cap));
}

static void analyse_as(const struct rule_search *search, struct position at, enum confidence cap)
{
    if (!search->table_rule)
        analyse_without_table(search, at, cap);
    else if (search->table_rule->source == SOURCE_EXIDX)
        check_exidx(search, at, cap);
    else
        search->site->architecture->sites->check_cfi(search, at, cap);
}

void add_analysed_rules(const struct rule_search *search)
{
    analyse_as(search, search->isas.likelier, CONFIDENCE_PROVEN);
    if (search->isas.other_cap != CONFIDENCE_NONE)
        analyse_as(search, search->isas.other, search->isas.other_cap);
}
