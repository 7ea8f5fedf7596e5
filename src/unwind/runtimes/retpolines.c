/* Retpolines on x86. A thunk pushes a word and overwrites it with its target, and no compiler's CFI is
 * right about all of that. The calls within a thunk, and a call of an inline one, make no frames. */
#include "unwind/analysis/lookback.h"
#include "unwind/arch/x86/thunks.h"
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/sites/stubs.h"

enum {
    PUSH_SIZE = 5,
    LAZY_WORDS = 2, /* that a PLT pushes for its resolver */
};

extern const struct runtime retpolines_runtime;

static bool applies(const struct site_code *located)
{
    return located->code.bytes.size && (located->at.isa == ISA_X86_64 || located->at.isa == ISA_I386);
}

/* A call of a thunk goes through a pointer. */
static void classify(const struct site_context *context)
{
    struct site *site = context->site;
    struct thunk thunk;
    if (site->callee && applies(context->located) &&
        find_thunk(&context->located->code, context->located->at.address + (site->callee - site->offset),
                   &thunk))
        site->callee = 0;
}

static void add_rule(const struct rule_search *search, struct rule rule, int32_t pushed,
                     enum confidence confidence)
{
    rule.runtime = runtime_via(&retpolines_runtime);
    if (rule.cfa.base == search->site->architecture->sp)
        rule.cfa.offset += pushed;
    rule_finish(&rule, search->site->architecture);
    candidates_add(search->candidates, &rule, confidence);
}

static void add_entry_rule(const struct rule_search *search, int32_t pushed, enum confidence confidence)
{
    struct rule rule;
    rule_init(&rule, search->site->architecture, SOURCE_ANALYSIS);
    add_rule(search, rule, pushed, confidence);
}

/* The rules that the instructions give at `address`, for a frame that has since pushed some bytes. */
static void add_rules_as_at(const struct rule_search *search, uint64_t address, int32_t pushed)
{
    struct candidates found = {0};
    struct rule_search inner = *search;
    inner.candidates = &found;
    inner.isas.likelier.address = address;
    inner.uses_tables = false;
    inner.table_rule = NULL;
    add_analysed_rules(&inner);
    for (size_t i = 0; i < found.count; i++)
        add_rule(search, found.rules[i], pushed, found.confidences[i]);
}

/* For an inline call, gcc jumps over the thunk and then calls it. */
static bool is_called_inline(const struct code *code, const struct thunk *thunk)
{
    struct instruction call;
    return code_decode(code, (struct position){thunk->end, code->architecture->isa}, &call) &&
           call.flow == FLOW_CALL && call.target == thunk->start;
}

static void add_thunk_rules(const struct rule_search *search, const struct thunk *thunk)
{
    const struct code *code = &search->located->code;
    const uint64_t address = search->located->at.address;
    const int32_t word = code->architecture->word_size;
    const int32_t pushed =
        address == thunk->start || (address == thunk->last && thunk->target == NO_REGISTER) ? 0 : word;
    uint64_t start, end;
    if (is_called_inline(code, thunk)) {
        add_rules_as_at(search, thunk->end, pushed + word);
    } else if (is_in_stubs(code, address)) {
        add_entry_rule(search, pushed, CONFIDENCE_PROVEN);
        add_entry_rule(search, pushed + LAZY_WORDS * word, CONFIDENCE_LIKELY);
    } else if (site_find_function(search->located, &start, &end) && start == thunk->start) {
        add_entry_rule(search, pushed, CONFIDENCE_PROVEN);
        /* gcc 7's __x86_indirect_thunk, whose caller has pushed the target, has the code of a return. */
        if (thunk->target == NO_REGISTER)
            add_entry_rule(search, pushed + word, CONFIDENCE_LIKELY);
    } else {
        add_rules_as_at(search, thunk->start, pushed);
    }
}

/* lld's lazy entries are longer than others. */
static bool has_pushed_plt_index(const struct code *code, struct position at)
{
    struct instruction push, jump;
    struct thunk thunk;
    return is_in_stubs(code, at.address) && decode_ending_at(code, at, PUSH_SIZE, &push) &&
           sp_change(code, &push) == -code->architecture->word_size && code_decode(code, at, &jump) &&
           jump.flow == FLOW_JUMP && find_thunk(code, at.address - 3 * PUSH_SIZE, &thunk);
}

/* From an inline thunk on, gcc's CFI has the CFA of a thunk that stands alone, until sp next moves. */
static bool follows_inline_thunk(const struct rule_search *search)
{
    const struct rule *rule = search->table_rule;
    return rule && rule->source != SOURCE_STUB &&
           location_equals(rule->cfa, location_value(search->site->architecture->sp,
                                                     2 * search->site->architecture->word_size)) &&
           has_thunk_between(&search->located->code, search->table_entry.start, search->located->at.address);
}

static bool find_rules(const struct rule_search *search)
{
    const struct site_code *located = search->located;
    const bool is_interrupted = !search->site->is_calling;
    struct thunk thunk;
    if (!applies(located))
        return false;
    if (is_interrupted && (find_thunk(&located->code, located->at.address, &thunk) ||
                           find_thunk_around(&located->code, located->at.address, &thunk)))
        add_thunk_rules(search, &thunk);
    else if (is_interrupted && has_pushed_plt_index(&located->code, located->at))
        add_entry_rule(search, search->site->architecture->word_size, CONFIDENCE_PROVEN);
    else if (follows_inline_thunk(search))
        add_rules_as_at(search, located->at.address, 0);
    else
        return false;
    return true;
}

const struct runtime retpolines_runtime = {
    .name = "retpoline", .classify = classify, .find_rules = find_rules};
