#include "unwind/walk/snapshot.h"

#include "unwind/walk/registers.h"

enum {
    TRIAL_FRAMES = 24,
    MAX_FRAMELESS_SIZE = 512,
    USUAL_FUNCTION_SIZE = 4096,
    MAX_STACK_SIZE = 1 << 30, /* a read further off than this is garbage, not a deep stack */
};

struct walk {
    const struct site_scope *scope;
    struct frame_stack *stack;
};

/* The outcome of looking for a frame's caller. */
struct step {
    struct site *site; /* of the caller; null if the stack ends here */
    const struct rule *rule;
    uint64_t pointer, sp;
    enum stack_end end;
    uint64_t wanted_size;
    bool is_final;        /* no other rule can do better */
    bool looks_like_root; /* thread and coroutine libraries mark it with zero, or with a function */
};

static struct step stop(enum stack_end end)
{
    return (struct step){.end = end};
}

static struct step explain_failed_read(const struct frame_stack *stack)
{
    const struct sample *sample = stack->sample;
    if (!stack->wanted_size)
        return stop(END_NO_RULE); /* it needs a register that is not known */
    /* A shorter snapshot met the stack's end, or a page that the kernel could not read. */
    if (sample->user_stack.size < sample->user_stack_room || stack->wanted_size > MAX_STACK_SIZE)
        return stop(END_BAD_MEMORY);
    return (struct step){.end = END_TRUNCATED, .wanted_size = stack->wanted_size};
}

static bool is_plausible_caller(const struct site *site, enum confidence confidence)
{
    switch (site->role) {
    case ROLE_AFTER_CALL:
    case ROLE_SIGNAL_RETURN:
        return true;
    case ROLE_UNCHECKED:
        return confidence > CONFIDENCE_GUESS;
    default:
        return false;
    }
}

/* On 32-bit ARM, the C++ runtime unwinds by editing the registers that it has saved in its own frame. */
static bool is_rewritten(struct frame_stack *stack, size_t depth)
{
    const struct walked_frame *frame = &stack->frames.items[depth];
    uint64_t saved;
    return frame_stack_evaluate(stack, depth, frame->rule->registers[stack->architecture->sp], &saved) &&
           saved != frame->cfa;
}

static ALWAYS_INLINE struct step try_rule(const struct walk *walk, size_t depth, const struct rule *rule,
                                          enum confidence confidence)
{
    struct frame_stack *stack = walk->stack;
    if (UNLIKELY(rule_is_root(rule)))
        return stop(END_ROOT);
    struct step step = {.rule = rule, .end = END_BAD_MEMORY};
    stack->wanted_size = 0;
    if (UNLIKELY(!frame_stack_apply(stack, depth, rule, &step.pointer)))
        return explain_failed_read(stack);

    const struct walked_frame *frame = &stack->frames.items[depth];
    step.sp = frame->cfa;
    if (UNLIKELY(rule->source == SOURCE_SIGNAL)) { /* the handler may have had a stack of its own */
        step.site = site_at(walk->scope, step.pointer, false);
        return step;
    }
    if (UNLIKELY(step.sp < frame->sp + !frame->is_interrupted))
        return step;
    if (UNLIKELY(rule->saves_sp) && is_rewritten(stack, depth))
        return (struct step){.end = END_BAD_MEMORY, .is_final = true};
    struct site *site = site_returned_to(walk->scope, &step.pointer);
    if (LIKELY(site && is_plausible_caller(site, confidence)))
        step.site = site;
    else if (rule->source == SOURCE_CFI && !frame->is_interrupted &&
             (site ? site->role == ROLE_FUNCTION_START : !step.pointer))
        step.looks_like_root = true;
    return step;
}

static ALWAYS_INLINE void take(const struct walk *walk, size_t depth, const struct step *step)
{
    struct frame_stack *stack = walk->stack;
    stack->frames.items[depth].rule = step->rule;
    stack->frames.items[depth].cfa = step->sp;
    stack->frames.count = depth + 2;
    array_reserve(&stack->frames, depth + 2);
    struct walked_frame *caller = &stack->frames.items[depth + 1];
    caller->pc = step->pointer - step->site->is_thumb;
    caller->sp = step->sp;
    caller->is_interrupted = !step->site->is_calling;
}

/* How a walk fares that takes a step. */
enum outlook {
    OUTLOOK_REFUTED,
    OUTLOOK_OPEN, /* it ends for lack of something, before it has gone far */
    OUTLOOK_SOUND,
    OUTLOOK_WHOLE, /* it reaches the root, or the end of the trial */
};

static enum outlook run_trial(const struct walk *walk, size_t depth, struct step step)
{
    int frames = 0;
    for (; step.site; frames++) {
        if (frames == TRIAL_FRAMES)
            return OUTLOOK_WHOLE;
        take(walk, depth++, &step);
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
        return OUTLOOK_WHOLE;
    return frames > 2 ? OUTLOOK_SOUND : step.end == END_BAD_MEMORY ? OUTLOOK_REFUTED : OUTLOOK_OPEN;
}

static bool is_same_step(const struct step *a, const struct step *b)
{
    return a->site == b->site && a->sp == b->sp;
}

/* A link register that a call of the function's own left behind leads to a caller that is not one. */
static bool may_be_stale(const struct site *site, const struct step *step)
{
    const struct site *caller = step->site;
    if (step->rule->return_address.kind != LOCATION_VALUE || caller->binary != site->binary)
        return false;
    if (caller->callee)
        return site->offset - caller->callee > MAX_FRAMELESS_SIZE;
    return site->offset - caller->offset + USUAL_FUNCTION_SIZE < 2 * USUAL_FUNCTION_SIZE;
}

/* Among callers that all look true, the one from which the walk goes best. Equal claims end the stack. */
static struct step choose_by_trial(const struct walk *walk, size_t depth, const struct site *site,
                                   const struct step *steps, const enum confidence *confidences, size_t count)
{
    struct step best = stop(END_NO_RULE);
    int best_score = 0;
    for (size_t i = 0; i < count; i++) {
        const enum outlook outlook = run_trial(walk, depth, steps[i]);
        if (outlook < OUTLOOK_SOUND && confidences[i] == CONFIDENCE_GUESS)
            continue;
        const int score = (outlook != OUTLOOK_REFUTED) << 5 | (int)confidences[i] << 3 | (int)outlook << 1 |
                          !may_be_stale(site, &steps[i]);
        if (score >= best_score)
            best = score > best_score ? steps[i] : stop(END_NO_RULE);
        best_score = MAX(score, best_score);
    }
    return best;
}

static struct step choose_step(const struct walk *walk, size_t depth, const struct site *site)
{
    struct step steps[MAX_CANDIDATES], failure = stop(END_NO_RULE);
    enum confidence confidences[MAX_CANDIDATES], failure_confidence = CONFIDENCE_NONE;
    size_t count = 0;
    for (size_t i = 0; i < site->rule_count; i++) {
        const struct step step = try_rule(walk, depth, site->rules[i], site->confidences[i]);
        if (step.is_final)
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

/* Hand-written tables can be wrong, and exidx entries reach over code that they do not describe. */
static struct step reconsider(const struct walk *walk, size_t depth, struct site *site, struct step failed)
{
    struct step second = choose_step(walk, depth, site_second_opinion(walk->scope->cache, site));
    if (second.end == END_ROOT || (second.site && run_trial(walk, depth, second) >= OUTLOOK_SOUND))
        return second;
    return failed.looks_like_root ? stop(END_ROOT) : failed;
}

static bool has_one_sure_rule(const struct site *site)
{
    return site->rule_count == 1 && site->confidences[0] > CONFIDENCE_GUESS;
}

static struct step find_step(const struct walk *walk, size_t depth, struct site *site)
{
    if (UNLIKELY(!site->has_rules))
        site_find_rules(walk->scope->cache, site);
    const struct step step = has_one_sure_rule(site)
                                 ? try_rule(walk, depth, site->rules[0], site->confidences[0])
                                 : choose_step(walk, depth, site);
    if (LIKELY(step.site != NULL) || step.end == END_ROOT || step.end == END_TRUNCATED || step.is_final)
        return step;
    return site->rule_count ? reconsider(walk, depth, site, step) : stop(site_lack(site));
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
    take(walk, depth, step);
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
        if (LIKELY(has_one_sure_rule(site))) {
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
