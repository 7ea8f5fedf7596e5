#include "unwind/sites/file_rules.h"

#include "unwind/analysis/lookback.h"
#include "unwind/analysis/roots.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/sites/signals.h"
#include "unwind/sites/stubs.h"

enum {
    FUNCTION_ALIGNMENT = 16,
};

static bool is_thread_fork_in_any_reading(const struct site_code *located)
{
    const struct code *code = &located->code;
    return is_thread_fork(code, located->at) ||
           (code->architecture->has_thumb &&
            is_thread_fork(code, (struct position){located->at.address, ISA_THUMB}));
}

/* Go plants an address just past a leading nop, so that it looks like a return address within its function.
 */
static bool starts_function(const struct site_code *located)
{
    const struct code *code = &located->code;
    const struct position before = {located->at.address - (has_link_register(code->architecture) ? 4 : 1),
                                    located->at.isa};
    struct instruction first, second;
    const bool calls_after_one = code_decode(code, before, &first) && first.flow == FLOW_NEXT &&
                                 code_decode(code, located->at, &second) && second.flow == FLOW_CALL;
    struct table_entry entry;
    if (!tables_find(code->binary, located->at.address, &entry, NULL))
        return calls_after_one && first.is_padding && before.address % FUNCTION_ALIGNMENT == 0;
    return entry.start == located->at.address || (calls_after_one && entry.start == before.address);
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
    return starts_function(located) ? ROLE_FUNCTION_START : ROLE_NONE;
}

/* On x86-64 only gcc's CFI for a realigned frame is: it goes on using the frame pointer once that is
 * restored. */
static bool may_be_imprecise(const struct site *site, const struct site_code *located,
                             const struct rule *rule)
{
    if (rule->source == SOURCE_SIGNAL)
        return false;
    return site->is_calling ? link_register_shelter(&located->code, located->at) != NO_REGISTER
                            : site->architecture->cfi_skips_epilogues || rule->has_expression;
}

/* Not all entry code says in its table that it is the root. */
static bool is_unmarked_root(const struct site_code *located, const struct table_entry *entry,
                             const struct rule *rule)
{
    const struct code *code = &located->code;
    return code->bytes.size && entry->is_one_function && !rule_is_root(rule) &&
           entry->start == code->image->entry &&
           (is_entry_point(code, entry->start) || is_program_entry(code, located->blamed));
}

/* Such a function saves the registers in which it hands the exception over. The lazy resolver saves more. */
static bool jumps_to_handlers(const struct architecture *architecture, const struct rule *rule)
{
    const uint32_t link = has_link_register(architecture) ? REGISTER_BIT(architecture->lr) : 0;
    const uint32_t unusual = rule->changed & ~architecture->callee_saved & ~link;
    return rule->source == SOURCE_CFI && rule->registers[0].kind == LOCATION_MEMORY &&
           !(unusual & ~architecture->exception_registers);
}

/* Its last step but one, on arm64: the registers are already the handler's, and sp is not. */
static bool is_about_to_land(const struct site *site, const struct site_code *located,
                             const struct rule *rule)
{
    const struct architecture *architecture = site->architecture;
    struct instruction instruction;
    return !site->is_calling && architecture->return_restores_lr &&
           location_equals(rule->cfa, location_value(architecture->sp, 0)) &&
           code_decode(&located->code, located->at, &instruction) && instruction.effect_count &&
           instruction.effects[0].operation == OP_ADD && instruction.effects[0].value == architecture->sp &&
           code_decode(&located->code,
                       (struct position){located->at.address + instruction.size, located->at.isa},
                       &instruction) &&
           instruction.flow == FLOW_RETURN;
}

/* On arm64, the CFI of longjmp() and setcontext() describes the buffer in their first argument, not their
 * caller. The code ahead leads there too. */
static bool describes_jump_buffer(const struct architecture *architecture, const struct rule *rule)
{
    return architecture->return_restores_lr && rule->cfa.kind == LOCATION_VALUE && rule->cfa.base == 0;
}

void find_rules_in_file(struct explorer *explorer, struct site *site, const struct site_code *located,
                        struct candidates *candidates)
{
    const struct code *code = &located->code;
    struct inquiry inquiry = {explorer, site, located, candidates, .uses_tables = true};
    const struct table_entry *entry = &inquiry.table_entry;
    struct rule rule;
    if (site->role == ROLE_SIGNAL_RETURN) {
        add_signal_rule(site->architecture, find_trampoline(code, located->at.address, !site->is_calling),
                        candidates);
    } else if (!site->is_calling && find_stub_rule(code, located->blamed, &rule)) {
        candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
    } else if (!tables_find(site->binary, located->blamed, &inquiry.table_entry, &rule)) {
        if (code->bytes.size)
            add_analysed_rules(&inquiry);
    } else if (is_unmarked_root(located, entry, &rule)) {
        add_root_rule(site->architecture, candidates);
    } else if (code->bytes.size && describes_jump_buffer(site->architecture, &rule)) {
        add_rule_from_start(&inquiry);
    } else if (!is_about_to_land(site, located, &rule)) {
        if (jumps_to_handlers(site->architecture, &rule))
            site->rewriter_start = site->offset - (located->at.address - entry->start);
        inquiry.table_rule = &rule;
        if (code->bytes.size && may_be_imprecise(site, located, &rule))
            add_analysed_rules(&inquiry);
        else
            candidates_add(candidates, &rule, CONFIDENCE_PROVEN);
    }
}

void find_second_opinion(struct explorer *explorer, const struct site *site, const struct site_code *located,
                         struct candidates *candidates)
{
    struct inquiry inquiry = {explorer, site, located, candidates, .uses_tables = false};
    if (located->code.bytes.size && site->role != ROLE_SIGNAL_RETURN &&
        tables_find(site->binary, located->blamed, &inquiry.table_entry, NULL))
        add_analysed_rules(&inquiry);
}
