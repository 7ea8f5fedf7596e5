/* glibc's __longjmp and setcontext(), whose CFI describes where they go, not where they came from. */
#include "unwind/analysis/lookback.h"
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/walk/step.h"

extern const struct runtime longjmp_runtime;

static bool loads_from_buffer(const struct architecture *architecture, const struct instruction *instruction)
{
    const struct effect *effect = &instruction->effects[0];
    const uint32_t context =
        architecture->callee_saved | REGISTER_BIT(architecture->sp) | REGISTER_BIT(architecture->lr);
    return instruction->effect_count == 1 && effect->operation == OP_LOAD &&
           effect->base != architecture->sp && register_in(context, effect->value);
}

/* On RISC-V the CFI says that nothing is saved, while the registers are replaced one by one. */
static bool is_between_contexts(const struct rule_search *search)
{
    const struct code *code = &search->located->code;
    const struct architecture *architecture = code->architecture;
    if (architecture->id != ARCH_RISCV64 || search->site->is_calling ||
        search->table_rule->changed != REGISTER_BIT(architecture->lr) ||
        search->table_rule->return_address.kind != LOCATION_VALUE)
        return false;
    struct instruction instruction;
    bool has_begun = false, has_ended = true;
    for (struct position at = search->located->at; at.address > search->table_entry.start &&
                                                   step_back(code, &at, &instruction) &&
                                                   instruction.flow == FLOW_NEXT;)
        has_begun |= loads_from_buffer(architecture, &instruction);
    for (struct position at = search->located->at;
         has_begun && code_decode(code, at, &instruction) && instruction.flow == FLOW_NEXT;
         at.address += instruction.size)
        has_ended &= !loads_from_buffer(architecture, &instruction);
    return has_begun && !has_ended;
}

/* On arm64 the CFI describes the buffer in their first argument. The code ahead leads there too. */
static bool find_rules(const struct rule_search *search)
{
    const struct rule *rule = search->table_rule;
    if (!rule || !search->located->code.bytes.size)
        return false;
    if (is_between_contexts(search))
        return true;
    if (search->site->architecture->id != ARCH_ARM64 || rule->cfa.kind != LOCATION_VALUE ||
        rule->cfa.base != 0)
        return false;
    if (rule->return_address.kind == LOCATION_VALUE && search->site->is_calling) {
        /* glibc 2.41's __longjmp has no frame, and keeps lr in x13 while it calls __libc_arm_za_disable. */
        struct rule frameless;
        rule_init(&frameless, search->site->architecture, rule->source);
        frameless.return_address = rule->return_address;
        rule_finish(&frameless, search->site->architecture);
        candidates_add(search->candidates, &frameless, CONFIDENCE_PROVEN);
    } else {
        add_rule_from_start(search);
    }
    search->candidates->rules[0].runtime = runtime_via(&longjmp_runtime);
    return true;
}

/* On x86-64 the CFI names the new sp. The last jump only looks like a tail call, so a guess is not worth a
 * retry. */
static bool recover(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    (void)depth;
    (void)step;
    if (!site->rule_count || !site->rules[0]->saves_sp)
        return false;
    const struct site *analysed = site_without_tables(walk->scope->cache, site);
    return analysed->rule_count == 1 && analysed->confidences[0] == CONFIDENCE_GUESS;
}

const struct runtime longjmp_runtime = {.name = "longjmp", .find_rules = find_rules, .recover = recover};
