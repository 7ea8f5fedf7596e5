#include "unwind/sites/file_rules.h"

#include "unwind/analysis/forward.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/analysis/roots.h"
#include "unwind/sites/signals.h"
#include "unwind/sites/stubs.h"
#include "unwind/tables/tables.h"

struct inquiry {
    struct explorer *explorer;
    const struct site *site;
    const struct site_code *located;
    const struct code *code;
    const struct rule *table_rule; /* null where no table covers the site */
    uint64_t table_start, table_end;
    bool uses_tables;
    struct candidates *candidates;
};

static bool is_thread_fork_in_any_reading(const struct site_code *located)
{
    const struct code *code = &located->code;
    return is_thread_fork(code, located->at) ||
           (code->architecture->has_thumb &&
            is_thread_fork(code, (struct position){located->at.address, ISA_THUMB}));
}

enum site_role find_role_in_file(struct site *site, const struct site_code *located)
{
    const struct code *code = &located->code;
    if (!code->image)
        return ROLE_UNCHECKED;
    if (find_trampoline(code, located->at.address, !site->is_calling))
        return ROLE_SIGNAL_RETURN;
    struct instruction call;
    if (!site->is_calling)
        return is_thread_fork_in_any_reading(located) ? ROLE_THREAD_FORK : ROLE_UNCHECKED;
    if (find_call_before(code, located->at, &call)) {
        site->callee = call.flow == FLOW_CALL && !is_in_stubs(code, call.target)
                           ? site->offset + (call.target - located->at.address)
                           : 0;
        return ROLE_AFTER_CALL;
    }
    struct table_entry entry;
    const bool starts_function =
        tables_find(site->binary, located->at.address, &entry, NULL) && entry.start == located->at.address;
    return starts_function ? ROLE_FUNCTION_START : ROLE_NONE;
}

static void add_root(const struct inquiry *inquiry)
{
    struct rule rule;
    rule_init(&rule, inquiry->site->architecture, SOURCE_ANALYSIS);
    rule.return_address = (struct location){.kind = LOCATION_UNDEFINED};
    candidates_add(inquiry->candidates, &rule, CONFIDENCE_PROVEN);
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
    if (!find_call_before(inquiry->code, return_address, &call) || call.flow != FLOW_CALL)
        return false;
    const struct forward_query query = {.at = {call.target, call.target_isa}, .holds = CONDITION_ALWAYS};
    struct rule rule;
    const struct forward_finding found = analyse_forward(inquiry->explorer, inquiry->code, &query, &rule);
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
        .it_state = inquiry->site->is_calling ? 0 : find_it_state(inquiry->code, at),
        .holds = CONDITION_ALWAYS,
        .uses_tables = inquiry->uses_tables,
        .function_end = function_end,
    };
    /* In the middle of "addeq sp; popeq pc" the frame depends on the flags, which are not sampled. */
    struct instruction first;
    if (query.it_state)
        query.holds = (uint8_t)MIN(query.it_state >> 4, CONDITION_ALWAYS);
    else if (!query.is_return_address && at.isa == ISA_ARM && code_decode(inquiry->code, at, &first))
        query.holds = MIN(first.condition, CONDITION_ALWAYS);

    const enum confidence least = least_against_table(inquiry->table_rule);
    struct forward_finding weakest = {.confidence = CONFIDENCE_PROVEN};
    for (int outcomes = query.holds == CONDITION_ALWAYS ? 1 : 2; outcomes; outcomes--, query.holds ^= 1) {
        struct rule rule;
        const struct forward_finding found = analyse_forward(inquiry->explorer, inquiry->code, &query, &rule);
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
    replay(inquiry->explorer, inquiry->code, query, &replayed);
    struct rule rule;
    if ((inquiry->table_rule && replayed.confidence < CONFIDENCE_LIKELY) ||
        !replayed_rule(&replayed, inquiry->code, &rule))
        return CONFIDENCE_NONE;
    candidates_add(inquiry->candidates, &rule, MIN(replayed.confidence, cap));
    if (!inquiry->table_rule && replayed_rule_by_pointer(&replayed, inquiry->code, &rule))
        candidates_add(inquiry->candidates, &rule, MIN(replayed.confidence, cap));
    return replayed.confidence;
}

static void analyse_position(const struct inquiry *inquiry, struct position at, enum confidence cap)
{
    const struct rule *table_rule = inquiry->table_rule;
    uint64_t start = 0, end = inquiry->table_end;
    bool knows_start = !table_rule && site_find_function(inquiry->located, &start, &end);
    const struct forward_finding found = add_forward_rules(inquiry, at, end, cap);
    if (found.confidence == CONFIDENCE_PROVEN || found.discards_link_register)
        return;
    if (table_rule && table_rule->source != SOURCE_EXIDX &&
        (rule_is_root(table_rule) || table_rule->cfa.base != inquiry->code->architecture->sp)) {
        candidates_add(inquiry->candidates, table_rule, CONFIDENCE_PROVEN); /* sp is no guide here */
        return;
    }
    if (table_rule && table_rule->source != SOURCE_EXIDX)
        knows_start = site_find_function(inquiry->located, &start, &end);
    /* An exidx entry begins with a function, though perhaps not with this one. */
    const struct replay_query from_entry = {.goal = at, .start = inquiry->table_start};
    if (table_rule && table_rule->source == SOURCE_EXIDX &&
        add_replayed_rule(inquiry, &from_entry, cap) == CONFIDENCE_PROVEN)
        return;
    const struct replay_query query = {
        .goal = at,
        .is_return_address = inquiry->site->is_calling,
        .start = knows_start ? start : 0,
        .doubts_start = !table_rule && found.confidence == CONFIDENCE_LIKELY,
    };
    const enum confidence replayed = add_replayed_rule(inquiry, &query, cap);
    /* exidx says nothing of a path that leaves by a tail call before the prologue. */
    const bool is_contested =
        replayed != CONFIDENCE_NONE ||
        (table_rule && table_rule->source == SOURCE_EXIDX && found.confidence == CONFIDENCE_GUESS);
    if (table_rule)
        candidates_add(inquiry->candidates, table_rule,
                       is_contested ? CONFIDENCE_GUESS : MIN(CONFIDENCE_LIKELY, cap));
}

static void analyse(const struct inquiry *inquiry)
{
    const struct readings readings = site_readings(inquiry->site, inquiry->located);
    if ((!inquiry->table_rule || rule_is_root(inquiry->table_rule)) &&
        (is_program_entry(inquiry->code, inquiry->located->blamed) ||
         is_thread_entry(inquiry->code, readings.likelier))) {
        add_root(inquiry);
        return;
    }
    analyse_position(inquiry, readings.likelier, CONFIDENCE_PROVEN);
    if (readings.other_cap != CONFIDENCE_NONE)
        analyse_position(inquiry, readings.other, readings.other_cap);
}

/* gcc's CFI for a realigned frame goes on using the frame pointer after the epilogue has restored it. */
static bool may_be_stale(const struct site *site, const struct rule *rule)
{
    return !site->is_calling && rule->source != SOURCE_SIGNAL &&
           (site->architecture->cfi_skips_epilogues || rule->has_expression);
}

void find_rules_in_file(struct explorer *explorer, struct site *site, const struct site_code *located,
                        struct candidates *candidates)
{
    const struct code *code = &located->code;
    struct inquiry inquiry = {explorer, site, located, code, .uses_tables = true, .candidates = candidates};
    struct rule rule;
    if (site->role == ROLE_SIGNAL_RETURN) {
        add_signal_rule(site->architecture, find_trampoline(code, located->at.address, !site->is_calling),
                        candidates);
        return;
    }
    if (!site->is_calling && find_stub_rule(code, located->blamed, &rule)) {
        candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
        return;
    }
    struct table_entry entry;
    if (tables_find(site->binary, located->blamed, &entry, &rule)) {
        /* Not all entry code says in its table that it is the root. */
        if (code->bytes.size && entry.is_one_function && !rule_is_root(&rule) &&
            entry.start == code->image->entry &&
            (is_entry_point(code, entry.start) || is_program_entry(code, located->blamed))) {
            add_root(&inquiry);
            return;
        }
        /* A function that jumps to a handler saves register 0, in which it hands the exception over. So does
         * one with variable arguments on 32-bit ARM. */
        if (rule.source == SOURCE_CFI && rule.registers[0].kind == LOCATION_MEMORY &&
            !site->architecture->max_taken_before_lr)
            site->rewriter_start = site->offset - (located->at.address - entry.start);
        if (!code->bytes.size || !may_be_stale(site, &rule)) {
            candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
            return;
        }
        inquiry.table_rule = &rule;
        inquiry.table_start = entry.start;
        inquiry.table_end = entry.end;
    }
    if (code->bytes.size)
        analyse(&inquiry);
}

void find_second_opinion(struct explorer *explorer, const struct site *site, const struct site_code *located,
                         struct candidates *candidates)
{
    const struct inquiry inquiry = {explorer, site, located, &located->code, .candidates = candidates};
    struct table_entry entry;
    if (located->code.bytes.size && site->role != ROLE_SIGNAL_RETURN &&
        tables_find(site->binary, located->blamed, &entry, NULL))
        analyse(&inquiry);
}
