#include "unwind/walk/snapshot.h"

#include "unwind/walk/missing_vdso.h"
#include "unwind/walk/nearest_record.h"
#include "unwind/walk/registers.h"
#include "unwind/walk/rewritten_frames.h"
#include "unwind/walk/trial.h"

/* Hand-written tables can be wrong, and exidx entries reach over code that they do not describe. */
static struct step reconsider(const struct walk *walk, size_t depth, struct site *site, struct step failed)
{
    const struct site *analysed = site_second_opinion(walk->scope->cache, site);
    /* CFI that names the caller's sp is longjmp's, whose last jump only looks like a tail call. */
    if (site->rules[0]->saves_sp && analysed->rule_count == 1 && analysed->confidences[0] == CONFIDENCE_GUESS)
        return failed;
    struct step second = choose_step(walk, depth, analysed);
    if (second.end == END_ROOT || (second.site && run_trial(walk, depth, second) >= OUTLOOK_SOUND))
        return second;
    return failed.looks_like_root ? stop(END_ROOT) : failed;
}

static bool lacks_table(const struct site *site)
{
    const enum frame_source source = site->rule_count ? site->rules[0]->source : SOURCE_ANALYSIS;
    return (source == SOURCE_ANALYSIS || source == SOURCE_FRAME_RECORD) &&
           site->binary->recorded.kind == BINARY_FILE && binary_code(site->binary);
}

static struct step find_step(const struct walk *walk, size_t depth, struct site *site)
{
    if (UNLIKELY(!site->has_rules))
        site_find_rules(walk->scope->cache, site);
    const struct step step = site->is_plain ? try_rule(walk, depth, site->rules[0], site->confidences[0])
                                            : choose_step(walk, depth, site);
    if (step.site && site->rewriter_start && step_is_overwritten(walk, depth, site, &step))
        return stop(END_BAD_MEMORY);
    if (step.is_final)
        return leave_rewritten_frame(walk, depth, site, &step);
    if (LIKELY(step.site != NULL) || step.end == END_ROOT || step.end == END_TRUNCATED)
        return step;
    if (lacks_table(site) && !step.looks_like_root) {
        const struct step by_record = follow_nearest_record(walk, depth);
        if (by_record.site)
            return by_record;
    }
    if (site->rule_count)
        return reconsider(walk, depth, site, step);
    const bool in_vdso = site->binary->recorded.kind == BINARY_VDSO && !binary_code(site->binary);
    const struct step found = in_vdso ? leave_missing_vdso(walk, depth, site) : step;
    return found.site ? found : stop(site_lack(site));
}

/* It still has its parent's registers, link register and all, but for the result of clone(). */
static bool is_new_thread(const struct frame_stack *stack)
{
    uint64_t result;
    return sampled_register(stack->sample, stack->architecture, 0, &result) && result == 0;
}

static ALWAYS_INLINE bool advance(const struct walk *walk, size_t depth, const struct step *step,
                                  struct trace *trace)
{
    take_step(walk, depth, step);
    return trace_add_site(trace, step->site, step->pointer, step->sp, step->rule->source);
}

void walk_snapshot(const struct site_scope *scope, struct frame_stack *stack, struct site *site,
                   struct trace *trace)
{
    const struct walk walk = {scope, stack};
    if (!trace_add_site(trace, site, stack->frames.items[0].pc, stack->frames.items[0].sp, SOURCE_SAMPLE))
        return;
    if (site->role == ROLE_THREAD_FORK && is_new_thread(stack)) {
        trace_end(trace, END_ROOT, NULL);
        return;
    }
    for (size_t depth = 0;; depth++) {
        /* Nearly every step: on its own, it stays in registers. */
        if (LIKELY(site->is_plain)) {
            const struct step step = try_rule(&walk, depth, site->rules[0], site->confidences[0]);
            if (LIKELY(step.site != NULL)) {
                if (!advance(&walk, depth, &step, trace))
                    return;
                site = step.site;
                continue;
            }
        }
        const struct step step = find_step(&walk, depth, site);
        if (!step.site) {
            trace_end(trace, step.end, site->binary);
            trace->result->stack_needed = step.wanted_size;
            return;
        }
        if (!advance(&walk, depth, &step, trace))
            return;
        site = step.site;
    }
}
