#include "compare/inlining.h"

#include "compare/stack_keys.h"

#include <math.h>

enum {
    /* A function this near below another is still called by it: those between may be what was inlined. */
    CALL_REACH = 4,
    GAIN_DEVIATIONS = 3,
};

struct host {
    double self[SIDE_COUNT];
    double lone_calls[SIDE_COUNT]; /* the self weight of callees that only this side has */
    bool absorbs[SIDE_COUNT];
};

struct inliner {
    struct comparison *comparison;
    const struct binary_pairs *pairs;
    const uint32_t *function_pairs;
    struct table calls; /* by caller and callee: a bit for each side */
    struct table absorbed;
    struct host *hosts; /* by function */
};

static uint64_t call_key(uint32_t caller, uint32_t callee)
{
    return (uint64_t)caller << 32 | callee;
}

static bool may_inline(const struct inliner *inliner, uint32_t caller, uint32_t callee)
{
    const struct binary_pair *pair = &inliner->pairs->pairs.items[inliner->function_pairs[caller]];
    return !pair->is_one_build && !pair->knows_inlining && caller != callee &&
           inliner->function_pairs[caller] == inliner->function_pairs[callee] &&
           inliner->comparison->functions.items[caller].name[0] != '[';
}

static void note_calls(struct inliner *inliner, const struct compared_stack *stack)
{
    const uint64_t sides = (uint64_t)(stack->weights[SIDE_BEFORE] > 0) << SIDE_BEFORE |
                           (uint64_t)(stack->weights[SIDE_AFTER] > 0) << SIDE_AFTER;
    for (size_t i = 1; sides && i < stack->count; i++) {
        for (size_t above = 1; above <= MIN(i, (size_t)CALL_REACH); above++) {
            const uint64_t key = call_key(stack->functions[i - above], stack->functions[i]);
            if (may_inline(inliner, stack->functions[i - above], stack->functions[i]))
                table_put(&inliner->calls, key, table_get(&inliner->calls, key) | sides);
        }
    }
}

static bool is_lone_call(const struct inliner *inliner, uint32_t caller, uint32_t callee, enum side side)
{
    return table_get(&inliner->calls, call_key(caller, callee)) == UINT64_C(1) << side;
}

/* The sampled function may have been inlined into any of the callers from which only this side reaches it. */
static void note_weight(struct inliner *inliner, const struct compared_stack *stack, enum side side)
{
    const uint32_t *functions = stack->functions;
    const size_t last = stack->count - 1;
    inliner->hosts[functions[last]].self[side] += stack->weights[side];
    for (size_t i = last; i-- && is_lone_call(inliner, functions[i], functions[last], side);) {
        if (is_lone_call(inliner, functions[i], functions[i + 1], side))
            inliner->hosts[functions[i]].lone_calls[side] += stack->weights[side];
    }
}

/* The gain must be half of what the callees had, and more than sampling explains. */
static bool judge_hosts(struct inliner *inliner)
{
    const struct comparison *comparison = inliner->comparison;
    double sample_weight = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const double samples = (double)comparison_summary(comparison, side).samples;
        sample_weight = fmax(sample_weight, comparison->weights[side] / samples);
    }
    bool any = false;
    for (struct host *host = inliner->hosts; host < inliner->hosts + comparison->functions.count; host++) {
        const double noise = sqrt((host->self[SIDE_BEFORE] + host->self[SIDE_AFTER]) * sample_weight);
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const double gain = host->self[!side] - host->self[side];
            host->absorbs[side] = host->lone_calls[side] > GAIN_DEVIATIONS * noise &&
                                  gain >= host->lone_calls[side] / 2 && gain > GAIN_DEVIATIONS * noise;
            any |= host->absorbs[side];
        }
    }
    return any;
}

static bool absorb(struct inliner *inliner, uint32_t caller, uint32_t callee)
{
    const struct host *host = &inliner->hosts[caller];
    const enum side side = host->absorbs[SIDE_AFTER] ? SIDE_AFTER : SIDE_BEFORE;
    if (!host->absorbs[side] || !is_lone_call(inliner, caller, callee, side))
        return false;
    if (!table_get(&inliner->absorbed, call_key(caller, callee)))
        array_push(&inliner->comparison->functions.items[caller].absorbed, callee);
    table_put(&inliner->absorbed, call_key(caller, callee), true);
    return true;
}

static size_t without_inlined(void *inliner, uint32_t *functions, size_t count)
{
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (!absorb(inliner, functions[kept - 1], functions[i]))
            functions[kept++] = functions[i];
    return kept;
}

void match_inlining(struct comparison *comparison, const struct binary_pairs *pairs,
                    const uint32_t *function_pairs)
{
    struct inliner inliner = {comparison, pairs, function_pairs,
                              .hosts = allocate(comparison->functions.count, sizeof(struct host))};
    array_for_each (stack, &comparison->stacks)
        note_calls(&inliner, stack);
    array_for_each (stack, &comparison->stacks) {
        note_weight(&inliner, stack, SIDE_BEFORE);
        note_weight(&inliner, stack, SIDE_AFTER);
    }
    if (judge_hosts(&inliner)) {
        rewrite_stacks(comparison, without_inlined, &inliner);
        weigh_stacks(comparison);
    }
    table_deinit(&inliner.calls);
    table_deinit(&inliner.absorbed);
    free(inliner.hosts);
}
