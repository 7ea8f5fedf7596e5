#include "unwind/analysis/forward.h"
#include "unwind/analysis/lookback.h"
#include "unwind/arch/x86/x86.h"

/* Only gcc's CFI for a realigned frame is ever wrong: it goes on using the frame pointer once that is
 * restored. */
static bool doubts_table(const struct rule_search *search)
{
    return !search->site->is_calling && search->table_rule->has_expression;
}

static bool goes_by_register(const struct rule *rule, unsigned number)
{
    const struct location own = rule->registers[number];
    return rule->cfa.base == number || own.kind == LOCATION_UNDEFINED ||
           (own.kind != LOCATION_SAME && own.base == number);
}

/* gcc's CFI for a realigned frame is true as long as the frame pointer is in place. */
static void check_realigned_cfi(const struct rule_search *search, struct position at, enum confidence cap)
{
    (void)cap;
    const struct forward_query query = {
        .at = at, .predication = UNPREDICATED, .uses_tables = true, .function_end = search->table_entry.end};
    struct rule rule;
    const struct forward_finding found =
        analyse_forward(search->explorer, &search->located->code, &query, &rule);
    if (found.confidence >= CONFIDENCE_LIKELY &&
        !goes_by_register(&rule, search->site->architecture->record.pointer)) {
        candidates_add(search->candidates, &rule, found.confidence);
        if (found.confidence == CONFIDENCE_PROVEN)
            return;
    }
    candidates_add(search->candidates, search->table_rule, CONFIDENCE_PROVEN);
}

/* A table's CFA moves to the frame pointer with the very instruction that links it. */
static bool shows_link(const struct rule *rule)
{
    return !rule->has_expression && (rule->source == SOURCE_CFI || rule->source == SOURCE_SFRAME);
}

const struct site_hooks x86_64_sites = {
    .doubts_table = doubts_table,
    .check_cfi = check_realigned_cfi,
    .shows_link = shows_link,
    .add_unlinked_rules = x86_add_unlinked_rules,
    .record_state_without_code = x86_record_state_without_code,
};

/* The CFI of glibc's string functions for i386 loses count of their pushes. Their only calls are of pc
 * thunks. */
static bool doubts_i386_table(const struct rule_search *search)
{
    struct instruction call;
    return !search->site->is_calling ||
           (find_call_before(&search->located->code, search->located->at, &call) && call.is_inlined_call &&
            !search->table_rule->has_expression);
}

static void check_i386_cfi(const struct rule_search *search, struct position at, enum confidence cap)
{
    (search->table_rule->has_expression ? check_realigned_cfi : check_cfi_of_epilogues)(search, at, cap);
}

const struct site_hooks i386_sites = {
    .doubts_table = doubts_i386_table,
    .check_cfi = check_i386_cfi,
    .shows_link = shows_link,
    .add_unlinked_rules = x86_add_unlinked_rules,
    .record_state_without_code = x86_record_state_without_code,
};
