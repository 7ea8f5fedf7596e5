#include "compare/explanation.h"

#include <math.h>

#define NO_FUNCTION UINT32_MAX

enum {
    MAX_STEPS = 32, /* each way */
};

enum direction {
    TO_CALLERS,
    TO_CALLEES,
};

/* A stack that is still on the path. */
struct follower {
    const struct compared_stack *stack;
    size_t ends[2]; /* of the path in it, by direction */
};

struct followers {
    ARRAY(struct follower) list;
    double sign, least; /* a path must keep this much of the change, in its direction */
};

void explainer_init(struct explainer *explainer, const struct comparison *comparison)
{
    const size_t count = comparison->functions.count;
    *explainer = (struct explainer){comparison, allocate(count, sizeof *explainer->holding),
                                    .by_step = allocate(count, sizeof(double))};
    for (uint32_t number = 0; number < comparison->stacks.count; number++) {
        const struct compared_stack *stack = &comparison->stacks.items[number];
        for (size_t i = 0; i < stack->count; i++) {
            struct stack_list *list = &explainer->holding[stack->functions[i]];
            if (!list->stacks.count || list->stacks.items[list->stacks.count - 1] != number)
                array_push(&list->stacks, number);
        }
    }
}

void explainer_deinit(struct explainer *explainer)
{
    for (size_t i = 0; i < explainer->comparison->functions.count; i++)
        array_deinit(&explainer->holding[i].stacks);
    free(explainer->holding);
    free(explainer->by_step);
    array_deinit(&explainer->explanation.functions);
}

/* A function that calls itself is one step, or its depths would split the change. Past the end if none. */
static size_t next_position(const struct follower *follower, enum direction direction)
{
    const uint32_t *functions = follower->stack->functions;
    size_t position = follower->ends[direction];
    while (position < follower->stack->count && functions[position] == functions[follower->ends[direction]])
        position += direction == TO_CALLEES ? 1 : SIZE_MAX;
    return position;
}

static uint32_t next_function(const struct follower *follower, enum direction direction)
{
    const size_t position = next_position(follower, direction);
    return position < follower->stack->count ? follower->stack->functions[position] : NO_FUNCTION;
}

/* Adds the next function that has most of the change, and drops the stacks that go elsewhere. */
static bool take_step(struct explainer *explainer, struct followers *followers, enum direction direction)
{
    double *by_step = explainer->by_step;
    array_for_each (follower, &followers->list) {
        const double *weights = follower->stack->weights;
        const uint32_t function = next_function(follower, direction);
        if (function != NO_FUNCTION)
            by_step[function] += weights[SIDE_AFTER] - weights[SIDE_BEFORE];
    }
    uint32_t best = NO_FUNCTION;
    double most = 0;
    array_for_each (follower, &followers->list) {
        const uint32_t function = next_function(follower, direction);
        if (function == NO_FUNCTION)
            continue;
        if (by_step[function] * followers->sign > most) {
            most = by_step[function] * followers->sign;
            best = function;
        }
        by_step[function] = 0;
    }
    /* The nearest step is told even where the change is spread over many. */
    if (best == NO_FUNCTION || (most < followers->least && explainer->explanation.functions.count > 1))
        return false;
    size_t kept = 0;
    array_for_each (follower, &followers->list) {
        if (next_function(follower, direction) == best) {
            follower->ends[direction] = next_position(follower, direction);
            followers->list.items[kept++] = *follower;
        }
    }
    followers->list.count = kept;
    followers->least = fmin(followers->least, most);
    explainer->explanation.change = most * followers->sign;
    array_push(&explainer->explanation.functions, best);
    return true;
}

static void reverse(struct explanation *explanation)
{
    uint32_t *functions = explanation->functions.items;
    for (size_t low = 0, high = explanation->functions.count - 1; low < high; low++, high--) {
        const uint32_t function = functions[low];
        functions[low] = functions[high];
        functions[high] = function;
    }
}

const struct explanation *explain(struct explainer *explainer, const struct change_row *row)
{
    struct explanation *explanation = &explainer->explanation;
    const double self = change_of(&row->self), total = change_of(&row->total);
    explanation->functions.count = explanation->position = 0;
    explanation->is_of_total = row->self.is_significant != row->total.is_significant
                                   ? row->total.is_significant
                                   : fabs(total - self) > fabs(self);
    explanation->change = explanation->is_of_total ? total : self;
    if (explanation->change == 0)
        return explanation;

    struct followers followers = {.sign = copysign(1, explanation->change),
                                  .least = fabs(explanation->change) / 2};
    array_for_each (number, &explainer->holding[row->function].stacks) {
        const struct compared_stack *stack = &explainer->comparison->stacks.items[*number];
        size_t position = explanation->is_of_total ? 0 : stack->count - 1;
        while (explanation->is_of_total && stack->functions[position] != row->function)
            position++;
        if (stack->functions[position] == row->function)
            array_push(&followers.list, (struct follower){stack, {position, position}});
    }
    array_push(&explanation->functions, row->function);
    for (int step = 0; step < MAX_STEPS && take_step(explainer, &followers, TO_CALLEES); step++)
        continue;
    reverse(explanation);
    while (explanation->position < MAX_STEPS && take_step(explainer, &followers, TO_CALLERS))
        explanation->position++;
    reverse(explanation);
    array_deinit(&followers.list);
    return explanation;
}
