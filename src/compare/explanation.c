#include "compare/explanation.h"

#include <math.h>

#define NO_FUNCTION UINT32_MAX

enum {
    MAX_STEPS = 32, /* each way */
};

/* A stack that is still on the path, and where the row's function stands in it. */
struct follower {
    const struct compared_stack *stack;
    size_t position;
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

static uint32_t function_at(const struct follower *follower, ptrdiff_t distance)
{
    const size_t position = follower->position + (size_t)distance;
    return position < follower->stack->count ? follower->stack->functions[position] : NO_FUNCTION;
}

/* Adds the function at `distance` that has most of the change, and drops the stacks that go elsewhere. */
static bool take_step(struct explainer *explainer, struct followers *followers, ptrdiff_t distance)
{
    double *by_step = explainer->by_step;
    array_for_each (follower, &followers->list) {
        const double *weights = follower->stack->weights;
        if (function_at(follower, distance) != NO_FUNCTION)
            by_step[function_at(follower, distance)] += weights[SIDE_AFTER] - weights[SIDE_BEFORE];
    }
    uint32_t best = NO_FUNCTION;
    double most = 0;
    array_for_each (follower, &followers->list) {
        const uint32_t function = function_at(follower, distance);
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
    array_for_each (follower, &followers->list)
        if (function_at(follower, distance) == best)
            followers->list.items[kept++] = *follower;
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
        struct follower follower = {&explainer->comparison->stacks.items[*number], 0};
        if (!explanation->is_of_total)
            follower.position = follower.stack->count - 1;
        while (explanation->is_of_total && function_at(&follower, 0) != row->function)
            follower.position++;
        if (function_at(&follower, 0) == row->function)
            array_push(&followers.list, follower);
    }
    array_push(&explanation->functions, row->function);
    for (ptrdiff_t down = 1; down <= MAX_STEPS && take_step(explainer, &followers, down); down++)
        continue;
    reverse(explanation);
    while (explanation->position < MAX_STEPS &&
           take_step(explainer, &followers, -1 - (ptrdiff_t)explanation->position))
        explanation->position++;
    reverse(explanation);
    array_deinit(&followers.list);
    return explanation;
}
