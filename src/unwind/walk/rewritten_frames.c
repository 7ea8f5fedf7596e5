#include "unwind/walk/rewritten_frames.h"

#include "unwind/analysis/straight_run.h"
#include "unwind/sites/frame_records.h"
#include "unwind/walk/trial.h"

enum {
    MAX_FRAMES_TO_POINTER = 4,
    MAX_WRAPPER_INSTRUCTIONS = 16,
};

static bool calls_elsewhere(const struct site *caller, const struct site *site)
{
    return caller->callee && (caller->binary != site->binary || caller->callee != site->rewriter_start);
}

/* Whether the frame pointer of the frame at `depth` lies elsewhere than its function has put it. `is_likely`
 * settles it where that place is not known. */
static bool has_foreign_pointer(const struct walk *walk, size_t depth, struct site *site, bool is_likely)
{
    struct frame_stack *stack = walk->stack;
    const struct architecture *architecture = stack->architecture;
    const struct record_layout *record = &architecture->record;
    const int32_t height = record_height(&walk->scope->cache->explorer, site);
    const uint64_t expected = stack->frames.items[depth].sp + (uint64_t)height;
    uint64_t pointer, return_address;
    if (height < 0)
        return is_likely && site->rules[0]->cfa.base == record->pointer;
    if (!frame_stack_register(stack, depth, record->pointer, &pointer) || pointer == expected)
        return false;
    if (site->rules[0]->cfa.base == architecture->sp)
        return true;
    /* After alloca it lies higher, but then no record is in the usual place. */
    if (!frame_stack_read(stack, expected + (uint64_t)record->return_address, architecture->word_size,
                          &return_address))
        return false;
    const struct site *caller = site_returned_to(walk->scope, &return_address);
    return caller && caller->role == ROLE_AFTER_CALL;
}

bool step_is_overwritten(const struct walk *walk, size_t depth, struct site *site, const struct step *step)
{
    if (calls_elsewhere(step->site, site))
        return true;
    site_record_state(walk->scope->cache, site);
    if (site->may_have_rewritten && run_trial(walk, depth, *step) < OUTLOOK_SOUND)
        return true;
    /* The frame pointer is overwritten first. It belongs to the nearest caller that has changed it. */
    struct step next = *step;
    for (int frames = 0; next.site && frames < MAX_FRAMES_TO_POINTER; frames++) {
        take_step(walk, depth++, &next);
        struct site *caller = next.site;
        if (!caller->has_rules)
            site_find_rules(walk->scope->cache, caller);
        if (caller->rule_count != 1 || !caller->is_calling)
            break;
        if (register_in(caller->rules[0]->changed, site->architecture->record.pointer))
            return has_foreign_pointer(walk, depth, caller, site->may_have_rewritten);
        next = try_rule(walk, depth, caller->rules[0], caller->confidences[0]);
    }
    return false;
}

/* Whether the call at `caller` leads straight to the one at `site`. */
static bool leads_to(const struct site *caller, const struct site *site)
{
    struct site_code located;
    if (!caller->callee || caller->binary != site->binary || !site_locate(site, &located))
        return false;
    struct straight_run run;
    straight_run_start(
        &run, &located.code,
        (struct position){located.at.address - (site->offset - caller->callee), located.at.isa});
    while (run.count < MAX_WRAPPER_INSTRUCTIONS && straight_run_next(&run))
        if (run.instruction.flow != FLOW_NEXT)
            return run.at.address + run.instruction.size == located.at.address;
    return false;
}

struct step leave_rewritten_frame(const struct walk *walk, size_t depth, const struct site *site,
                                  const struct step *refused)
{
    const struct architecture *architecture = site->architecture;
    if (!architecture->has_register_sets)
        return *refused;
    const struct location copies[] = {refused->rule->return_address,
                                      refused->rule->registers[architecture->pc]};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        struct rule rule;
        rule_init(&rule, architecture, refused->rule->source);
        rule.cfa = refused->rule->cfa;
        rule.return_address = copies[i];
        for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
            if (register_in(architecture->callee_saved, number))
                rule.registers[number].kind = LOCATION_UNDEFINED;
        rule_finish(&rule, architecture);
        if (rule.return_address.kind != LOCATION_MEMORY)
            continue;
        const struct step step =
            try_rule(walk, depth, site_cache_keep_rule(walk->scope->cache, &rule), CONFIDENCE_LIKELY);
        if (step.site && leads_to(step.site, site))
            return step;
    }
    return *refused;
}
