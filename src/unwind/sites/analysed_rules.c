#include "unwind/sites/analysed_rules.h"

#include "unwind/analysis/forward.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/analysis/roots.h"

void add_root_rule(const struct architecture *architecture, struct candidates *candidates)
{
    struct rule rule;
    rule_init(&rule, architecture, SOURCE_ANALYSIS);
    rule.return_address = (struct location){.kind = LOCATION_UNDEFINED};
    candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
}

/* What an analysis needs to be heard beside a table's rule. */
static enum confidence least_against_table(const struct rule *table_rule)
{
    if (!table_rule || table_rule->source == SOURCE_EXIDX)
        return CONFIDENCE_GUESS;
    return rule_is_root(table_rule) ? CONFIDENCE_PROVEN : CONFIDENCE_LIKELY;
}

static bool callee_returns(const struct inquiry *inquiry, struct position return_address)
{
    struct instruction call;
    if (!find_call_before(&inquiry->located->code, return_address, &call) || call.flow != FLOW_CALL)
        return false;
    const struct forward_query query = {.at = {call.target, call.target_isa}, .holds = CONDITION_ALWAYS};
    struct rule rule;
    const struct forward_finding found =
        analyse_forward(inquiry->explorer, &inquiry->located->code, &query, &rule);
    return found.confidence == CONFIDENCE_PROVEN && found.met_return;
}

/* Returns the weakest of the findings. */
static struct forward_finding add_forward_rules(const struct inquiry *inquiry, struct position at,
                                                uint64_t function_end, enum confidence cap)
{
    struct forward_query query = {
        .at = at,
        .is_return_address = inquiry->site->is_calling,
        .callee_returns = inquiry->site->is_calling && callee_returns(inquiry, at),
        .it_state = inquiry->site->is_calling ? 0 : find_it_state(&inquiry->located->code, at),
        .holds = CONDITION_ALWAYS,
        .uses_tables = inquiry->uses_tables,
        .function_end = function_end,
    };
    /* In the middle of "addeq sp; popeq pc" the frame depends on the flags, which are not sampled. */
    struct instruction first;
    if (query.it_state)
        query.holds = (uint8_t)MIN(query.it_state >> 4, CONDITION_ALWAYS);
    else if (!query.is_return_address && at.isa == ISA_ARM &&
             code_decode(&inquiry->located->code, at, &first))
        query.holds = MIN(first.condition, CONDITION_ALWAYS);

    const enum confidence least = least_against_table(inquiry->table_rule);
    struct forward_finding weakest = {.confidence = CONFIDENCE_PROVEN};
    for (int outcomes = query.holds == CONDITION_ALWAYS ? 1 : 2; outcomes; outcomes--, query.holds ^= 1) {
        struct rule rule;
        const struct forward_finding found =
            analyse_forward(inquiry->explorer, &inquiry->located->code, &query, &rule);
        weakest.confidence = MIN(weakest.confidence, found.confidence);
        weakest.discards_link_register |= found.discards_link_register;
        if (found.confidence < least)
            continue;
        if (inquiry->table_rule && rule_agrees(&rule, inquiry->table_rule))
            rule.source = inquiry->table_rule->source;
        candidates_add(inquiry->candidates, &rule, MIN(found.confidence, cap));
    }
    return weakest;
}

static enum confidence add_replayed_rule(const struct inquiry *inquiry, const struct replay_query *query,
                                         enum confidence cap)
{
    struct replayed replayed;
    replay(inquiry->explorer, &inquiry->located->code, query, &replayed);
    struct rule rule;
    if ((inquiry->table_rule && replayed.confidence < CONFIDENCE_LIKELY) ||
        !replayed_rule(&replayed, &inquiry->located->code, &rule))
        return CONFIDENCE_NONE;
    candidates_add(inquiry->candidates, &rule, MIN(replayed.confidence, cap));
    if (!inquiry->table_rule && replayed_rule_by_pointer(&replayed, &inquiry->located->code, &rule))
        candidates_add(inquiry->candidates, &rule, MIN(replayed.confidence, cap));
    return replayed.confidence;
}

void add_rule_from_start(const struct inquiry *inquiry)
{
    const struct replay_query query = {
        .goal = inquiry->located->at,
        .is_return_address = inquiry->site->is_calling,
        .start = inquiry->table_entry.start,
    };
    add_replayed_rule(inquiry, &query, CONFIDENCE_PROVEN);
}

static bool settles(struct forward_finding found)
{
    return found.confidence == CONFIDENCE_PROVEN || found.discards_link_register;
}

static void analyse_without_table(const struct inquiry *inquiry, struct position at, enum confidence cap)
{
    uint64_t start, end;
    const bool knows_start = site_find_function(inquiry->located, &start, &end);
    const struct forward_finding found = add_forward_rules(inquiry, at, end, cap);
    const struct replay_query query = {
        .goal = at,
        .is_return_address = inquiry->site->is_calling,
        .start = knows_start ? start : 0,
        .doubts_start = found.confidence == CONFIDENCE_LIKELY,
    };
    if (!settles(found))
        add_replayed_rule(inquiry, &query, cap);
}

static void check_exidx(const struct inquiry *inquiry, struct position at, enum confidence cap)
{
    const struct forward_finding found = add_forward_rules(inquiry, at, inquiry->table_entry.end, cap);
    /* An entry begins with a function, though perhaps not with this one. */
    struct replay_query query = {.goal = at, .start = inquiry->table_entry.start};
    if (settles(found) || add_replayed_rule(inquiry, &query, cap) == CONFIDENCE_PROVEN)
        return;
    query.start = 0;
    /* It says nothing of a path that leaves by a tail call before the prologue, so even a guess contests it.
     */
    const bool is_contested =
        add_replayed_rule(inquiry, &query, cap) != CONFIDENCE_NONE || found.confidence == CONFIDENCE_GUESS;
    candidates_add(inquiry->candidates, inquiry->table_rule,
                   is_contested ? CONFIDENCE_GUESS : MIN(CONFIDENCE_LIKELY, cap));
}

static void check_cfi(const struct inquiry *inquiry, struct position at, enum confidence cap)
{
    const struct rule *table_rule = inquiry->table_rule;
    if (settles(add_forward_rules(inquiry, at, inquiry->table_entry.end, cap)))
        return;
    /* A replay would lose track of sp wherever the CFI has had to give it up. */
    if (rule_is_root(table_rule) ||
        (table_rule->cfa.base != inquiry->site->architecture->sp &&
         !has_been_popped(&inquiry->located->code, at, table_rule->cfa.base) && !inquiry->site->is_calling)) {
        candidates_add(inquiry->candidates, table_rule, CONFIDENCE_PROVEN);
        return;
    }
    uint64_t start, end;
    const struct replay_query query = {
        .goal = at, .start = site_find_function(inquiry->located, &start, &end) ? start : 0};
    const bool is_contested = add_replayed_rule(inquiry, &query, cap) != CONFIDENCE_NONE;
    candidates_add(inquiry->candidates, table_rule,
                   is_contested ? CONFIDENCE_GUESS : MIN(CONFIDENCE_LIKELY, cap));
}

static bool goes_by_register(const struct rule *rule, unsigned number)
{
    const struct location own = rule->registers[number];
    return rule->cfa.base == number || own.kind == LOCATION_UNDEFINED ||
           (own.kind != LOCATION_SAME && own.base == number);
}

/* gcc's CFI for a realigned frame is true as long as the frame pointer is in place. */
static void check_realigned_cfi(const struct inquiry *inquiry, struct position at)
{
    const struct forward_query query = {
        .at = at, .holds = CONDITION_ALWAYS, .uses_tables = true, .function_end = inquiry->table_entry.end};
    struct rule rule;
    const struct forward_finding found =
        analyse_forward(inquiry->explorer, &inquiry->located->code, &query, &rule);
    if (found.confidence >= CONFIDENCE_LIKELY &&
        !goes_by_register(&rule, inquiry->site->architecture->record.pointer)) {
        candidates_add(inquiry->candidates, &rule, found.confidence);
        if (found.confidence == CONFIDENCE_PROVEN)
            return;
    }
    candidates_add(inquiry->candidates, inquiry->table_rule, CONFIDENCE_PROVEN);
}

static void analyse_reading(const struct inquiry *inquiry, struct position at, enum confidence cap)
{
    if (!inquiry->table_rule)
        analyse_without_table(inquiry, at, cap);
    else if (inquiry->table_rule->source == SOURCE_EXIDX)
        check_exidx(inquiry, at, cap);
    else if (inquiry->site->architecture->cfi_skips_epilogues)
        check_cfi(inquiry, at, cap);
    else
        check_realigned_cfi(inquiry, at);
}

void add_analysed_rules(const struct inquiry *inquiry)
{
    const struct code *code = &inquiry->located->code;
    const struct readings readings = site_readings(inquiry->site, inquiry->located);
    if ((!inquiry->table_rule || rule_is_root(inquiry->table_rule)) &&
        (is_program_entry(code, inquiry->located->blamed) || is_thread_entry(code, readings.likelier))) {
        add_root_rule(code->architecture, inquiry->candidates);
        return;
    }
    analyse_reading(inquiry, readings.likelier, CONFIDENCE_PROVEN);
    if (readings.other_cap != CONFIDENCE_NONE)
        analyse_reading(inquiry, readings.other, readings.other_cap);
}
