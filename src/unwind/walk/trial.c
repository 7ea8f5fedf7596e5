#include "unwind/walk/trial.h"

enum {
    TRIAL_FRAMES = 24,
    MAX_FRAMELESS_SIZE = 512,
    USUAL_FUNCTION_SIZE = 4096,
};

enum trial_score run_trial(const struct snapshot_walk *walk, size_t depth, struct step step)
{
    int frames = 0;
    for (; step.site; frames++) {
        if (frames == TRIAL_FRAMES)
            return TRIAL_WHOLE;
        take_step(walk, depth++, &step);
        struct site *site = step.site;
        if (!site->has_rules)
            site_find_rules(walk->scope->cache, site);
        step = stop(END_NO_RULE);
        for (size_t i = 0; i < site->rule_count && !step.site && step.end != END_ROOT; i++) {
            const struct step next = try_rule(walk, depth, site->rules[i], site->confidences[i]);
            if (next.site || !i)
                step = next;
        }
    }
    if (step.end == END_ROOT || (step.end == END_TRUNCATED && frames > 1))
        return TRIAL_WHOLE;
    return frames > 2 ? TRIAL_SOUND : step.end == END_BAD_MEMORY ? TRIAL_REFUTED : TRIAL_OPEN;
}

static bool is_same_step(const struct step *a, const struct step *b)
{
    return a->site == b->site && a->sp == b->sp;
}

/* A link register that a call of the function's own left behind leads to a caller that is not one. */
static bool may_be_stale(const struct site *site, const struct step *step, bool has_rival_by_sp)
{
    const struct site *caller = step->site;
    if (step->rule->return_address.kind != LOCATION_VALUE || caller->module != site->module)
        return false;
    if (caller->callee)
        return site->offset - caller->callee > MAX_FRAMELESS_SIZE;
    /* A rival that goes by the frame pointer proves little: it succeeds in a function without a frame too. */
    return has_rival_by_sp && site->offset - caller->offset + USUAL_FUNCTION_SIZE < 2 * USUAL_FUNCTION_SIZE;
}

/* Among callers that all look true, the one from which the walk goes best. Equal claims end the stack. */
static struct step choose_by_trial(const struct snapshot_walk *walk, size_t depth, const struct site *site,
                                   const struct step *steps, const enum confidence *confidences, size_t count)
{
    struct step best = stop(END_NO_RULE);
    int best_score = 0;
    uint64_t best_next_sp = 0;
    for (size_t i = 0; i < count; i++) {
        const enum trial_score trial = run_trial(walk, depth, steps[i]);
        if (trial < TRIAL_SOUND && confidences[i] == CONFIDENCE_GUESS)
            continue;
        /* In order of weight. */
        const int score =
            (trial != TRIAL_REFUTED) << 5 | (int)confidences[i] << 3 | (int)trial << 1 |
            !may_be_stale(site, &steps[i], steps[count - 1 - i].rule->cfa.base == site->architecture->sp);
        /* A tail call or a switch? If the frame holds the same return address as lr, it still stands. */
        const bool is_same_guess = confidences[i] == CONFIDENCE_GUESS && best.site == steps[i].site;
        /* A caller that goes by its frame pointer makes up for a difference in sp. */
        const uint64_t next_sp = trial >= TRIAL_SOUND ? walk->stack->frames.items[depth + 1].cfa : 0;
        const bool is_same_walk = best.site == steps[i].site && next_sp && next_sp == best_next_sp;
        if (score > best_score || (score == best_score && is_same_guess && steps[i].sp > best.sp)) {
            best = steps[i];
            best_next_sp = next_sp;
        } else if (score == best_score && !is_same_guess && !is_same_walk) {
            best = stop(END_NO_RULE);
        }
        best_score = MAX(score, best_score);
    }
    return best;
}

struct step choose_step(const struct snapshot_walk *walk, size_t depth, const struct site *site)
{
    struct step steps[MAX_CANDIDATES], failure = stop(END_NO_RULE);
    enum confidence confidences[MAX_CANDIDATES], failure_confidence = CONFIDENCE_NONE;
    size_t count = 0;
    for (size_t i = 0; i < site->rule_count; i++) {
        const struct step step = try_rule(walk, depth, site->rules[i], site->confidences[i]);
        if (step.is_overwritten)
            return step;
        if (!step.site) {
            if (site->confidences[i] > MAX(failure_confidence, CONFIDENCE_GUESS) ||
                (site->confidences[i] == failure_confidence && step.end == END_TRUNCATED)) {
                failure = step;
                failure_confidence = site->confidences[i];
            }
            continue;
        }
        size_t index = 0;
        while (index < count && !is_same_step(&steps[index], &step))
            index++;
        if (index == count) {
            steps[count] = step;
            confidences[count++] = CONFIDENCE_NONE;
        }
        confidences[index] = MAX(confidences[index], (enum confidence)site->confidences[i]);
    }
    /* A better rule that only ran out of snapshot has not been refuted. */
    if (!count || (failure.end == END_TRUNCATED && count == 1 && failure_confidence > confidences[0]))
        return failure;
    return count == 1 && confidences[0] > CONFIDENCE_GUESS
               ? steps[0]
               : choose_by_trial(walk, depth, site, steps, confidences, count);
}
