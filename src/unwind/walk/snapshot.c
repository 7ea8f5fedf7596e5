#include "unwind/walk/snapshot.h"

#include "unwind/runtime.h"
#include "unwind/walk/continuation.h"
#include "unwind/walk/site_frame.h"
#include "unwind/walk/trial.h"

/* Whether the instructions take the same word for the return address as the table does. At a call, where
 * compilers' tables are true, it is enough that they name no other; but not for an exidx entry, which may
 * reach over hand-written code with other frames, such as LuaJIT's handler of trace exits. */
static bool confirms(const struct snapshot_walk *walk, size_t depth, const struct site *analysed,
                     const struct step *step)
{
    bool has_opinion = false;
    for (size_t i = 0; i < analysed->rule_count; i++) {
        uint64_t return_address;
        if (analysed->confidences[i] == CONFIDENCE_GUESS)
            continue;
        has_opinion = true;
        if (frame_stack_apply(walk->stack, depth, analysed->rules[i], &return_address) &&
            walk->stack->frames.items[depth].cfa == step->sp &&
            (return_address & walk->scope->address_mask) == step->pointer)
            return true;
    }
    return !has_opinion && analysed->is_calling && step->rule->source != SOURCE_EXIDX;
}

/* Hand-written tables can be wrong, and exidx entries reach over code that they do not describe. */
static struct step retry_without_tables(const struct snapshot_walk *walk, size_t depth, struct site *site,
                                        struct step failed)
{
    const struct site *analysed = site_without_tables(walk->scope->cache, site);
    const struct step second = choose_step(walk, depth, analysed);
    if (second.end == END_ROOT || (second.site && run_trial(walk, depth, second) >= TRIAL_SOUND))
        return second;
    return failed.looks_like_root && confirms(walk, depth, analysed, &failed) ? stop(END_ROOT) : failed;
}

static struct step find_step(const struct snapshot_walk *walk, size_t depth, struct site *site)
{
    if (UNLIKELY(!site->has_rules))
        site_find_rules(walk->scope->cache, site);
    struct step step = site->is_plain ? try_rule(walk, depth, site->rules[0], site->confidences[0])
                                      : choose_step(walk, depth, site);
    if (UNLIKELY(site->is_watched)) {
        for_each_runtime_with (check_step, runtime)
            runtime->check_step(walk, depth, site, &step);
    }
    if (LIKELY(step.site != NULL) || step.end == END_ROOT)
        return step;
    for_each_runtime_with (switches_stack, runtime)
        if (runtime->switches_stack(walk, depth, site))
            return stop(END_STACK_SWITCH);
    if (step.end == END_TRUNCATED || step.end == END_STACK_SWITCH)
        return step;
    for_each_runtime_with (recover, runtime)
        if (runtime->recover(walk, depth, site, &step))
            return step;
    if (step.is_overwritten)
        return step;
    return site->rule_count ? retry_without_tables(walk, depth, site, step) : stop(site_lack(site));
}

static ALWAYS_INLINE bool advance(const struct snapshot_walk *walk, size_t depth, const struct step *step,
                                  struct backtrace *backtrace)
{
    take_step(walk, depth, step);
    return backtrace_add_site(backtrace, step->site, step->pointer, step->sp, rule_via(step->rule));
}

void walk_snapshot(const struct site_scope *scope, struct frame_stack *stack, struct site *site,
                   struct backtrace *backtrace)
{
    const struct snapshot_walk walk = {scope, stack};
    if (!backtrace_add_site(backtrace, site, stack->frames.items[0].pc, stack->frames.items[0].sp,
                            SOURCE_SAMPLE))
        return;
    for (size_t depth = 0;; depth++) {
        /* Nearly every step: on its own, it stays in registers. */
        if (LIKELY(site->is_plain)) {
            const struct step step = try_rule(&walk, depth, site->rules[0], site->confidences[0]);
            if (LIKELY(step.site != NULL)) {
                if (!advance(&walk, depth, &step, backtrace))
                    return;
                site = step.site;
                continue;
            }
        }
        const struct step step = find_step(&walk, depth, site);
        if (!step.site) {
            backtrace_end(backtrace, step.end, site->module);
            backtrace->result->stack_needed = step.wanted_size;
            backtrace->result->ends_at_signal = site->role == ROLE_SIGNAL_RETURN;
            if (step.end != END_ROOT && cursor_left(&stack->snapshot.chain))
                continue_by_chain(&walk, depth, site, backtrace);
            return;
        }
        stack->has_chosen |= !site->is_plain || step.rule != site->rules[0];
        if ((step.may_skip_callers && !backtrace_add_gap(backtrace, rule_via(step.rule))) ||
            !advance(&walk, depth, &step, backtrace))
            return;
        site = step.site;
    }
}
