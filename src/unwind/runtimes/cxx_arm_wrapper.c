#include "unwind/runtimes/cxx_arm_wrapper.h"

#include "unwind/analysis/straight_run.h"
#include "unwind/runtime.h"
#include "unwind/walk/step.h"

enum {
    MAX_WRAPPER_INSTRUCTIONS = 16,
    MAX_POPPED_SIZE = 64,
};

extern const struct runtime cxx_exceptions_runtime;

/* Whether the call at `caller` leads straight to the one at `site`. */
static bool leads_to(const struct site *caller, const struct site *site)
{
    struct site_code located;
    if (!caller->callee || caller->module != site->module || !site_locate(site, &located))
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

/* The saved lr changes only when a frame's is popped into it. That word then lies below the saved sp, or in
 * the registers that are just being popped from there. */
static bool has_first_lr(struct frame_stack *stack, size_t depth, const struct rule *refused,
                         const struct step *by_lr)
{
    const struct architecture *architecture = stack->architecture;
    uint64_t sp, word;
    if (!frame_stack_evaluate(stack, depth, refused->registers[architecture->sp], &sp) || sp < by_lr->sp)
        return false;
    for (uint64_t at = by_lr->sp; at < sp + MAX_POPPED_SIZE; at += architecture->word_size)
        if (!frame_stack_read(stack, at, architecture->word_size, &word) || word == by_lr->pointer)
            return false;
    return true;
}

bool recover_from_arm_wrapper(const struct snapshot_walk *walk, size_t depth, struct site *site,
                              struct step *step)
{
    const struct architecture *architecture = site->architecture;
    if (!step->is_overwritten || !step->rule || architecture->id != ARCH_ARM)
        return false;
    const struct rule *refused = step->rule;
    const struct location copies[] = {refused->return_address, refused->registers[architecture->pc]};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        struct rule rule;
        rule_init(&rule, architecture, refused->source);
        rule.runtime = runtime_via(&cxx_exceptions_runtime);
        rule.cfa = refused->cfa;
        rule.return_address = copies[i];
        rule_forget_registers(&rule, architecture->callee_saved);
        rule_finish(&rule, architecture);
        if (rule.return_address.kind != LOCATION_MEMORY)
            continue;
        const struct step by_copy = try_new_rule(walk, depth, &rule, CONFIDENCE_LIKELY);
        if (by_copy.site &&
            (leads_to(by_copy.site, site) || (!i && has_first_lr(walk->stack, depth, refused, &by_copy)))) {
            *step = by_copy;
            return true;
        }
    }
    return false;
}
