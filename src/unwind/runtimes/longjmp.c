/* glibc's __longjmp and setcontext(), whose CFI describes where they go, not where they came from. */
#include "unwind/runtime.h"
#include "unwind/sites/analysed_rules.h"
#include "unwind/walk/step.h"

extern const struct runtime longjmp_runtime;

/* On arm64 it describes the buffer in their first argument. The code ahead leads there too. */
static bool find_rules(const struct rule_search *search)
{
    const struct rule *rule = search->table_rule;
    if (!rule || !search->located->code.bytes.size || search->site->architecture->id != ARCH_ARM64 ||
        rule->cfa.kind != LOCATION_VALUE || rule->cfa.base != 0)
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

/* On x86-64 it names the new sp. The last jump only looks like a tail call, so a guess is not worth a retry.
 */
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
