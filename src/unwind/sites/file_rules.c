#include "unwind/sites/file_rules.h"

#include "unwind/analysis/lookback.h"
#include "unwind/runtime.h"
#include "unwind/sites/hooks.h"
#include "unwind/sites/signals.h"
#include "unwind/sites/stubs.h"

static enum site_role find_role(struct site *site, const struct site_code *located)
{
    const struct code *code = &located->code;
    if (find_trampoline(code, located->at.address, !site->is_calling))
        return ROLE_SIGNAL_RETURN;
    if (!site->is_calling)
        return ROLE_UNCHECKED;
    struct instruction call;
    if (!find_call_before(code, located->at, &call))
        return ROLE_NONE;
    if (call.flow == FLOW_CALL && !is_in_stubs(code, call.target))
        site->callee = site->offset + (call.target - located->at.address);
    return ROLE_AFTER_CALL;
}

void classify_in_file(const struct site_context *context)
{
    if (!context->located->code.image)
        return;
    context->site->role = (uint8_t)find_role(context->site, context->located);
    for_each_runtime_with (classify, runtime)
        runtime->classify(context);
}

static struct rule_search start_search(const struct site_context *context, struct candidates *candidates)
{
    return (struct rule_search){
        context->explorer, context->arena, context->site,
        context->located,  candidates,     .isas = site_isa_candidates(context->site, context->located)};
}

static void add_rules(const struct rule_search *search)
{
    for_each_runtime_with (find_rules, runtime)
        if (runtime->find_rules(search))
            return;
    const struct rule *rule = search->table_rule;
    if (search->located->code.bytes.size &&
        (!rule || (rule->source != SOURCE_SIGNAL && rule->source != SOURCE_STUB &&
                   search->site->architecture->sites->doubts_table(search))))
        add_analysed_rules(search);
    else if (rule)
        candidates_add(search->candidates, rule, CONFIDENCE_PROVEN);
}

void find_rules_in_file(const struct site_context *context, struct candidates *candidates)
{
    const struct site *site = context->site;
    const struct site_code *located = context->located;
    struct rule rule;
    if (site->role == ROLE_SIGNAL_RETURN) {
        add_signal_rule(site->architecture,
                        find_trampoline(&located->code, located->at.address, !site->is_calling), candidates);
        return;
    }
    struct rule_search search = start_search(context, candidates);
    search.uses_tables = true;
    if ((!site->is_calling && find_stub_rule(&located->code, located->blamed, &rule)) ||
        tables_find(site->module, located->blamed, &search.table_entry, &rule))
        search.table_rule = &rule;
    add_rules(&search);
}

void find_rules_without_tables(const struct site_context *context, struct candidates *candidates)
{
    struct rule_search search = start_search(context, candidates);
    if (context->site->role != ROLE_SIGNAL_RETURN &&
        tables_find(context->site->module, context->located->blamed, &search.table_entry, NULL))
        add_rules(&search);
}
