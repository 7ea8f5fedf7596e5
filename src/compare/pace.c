#include "compare/pace.h"

#include <math.h>

/* A function this many standard deviations from the common factor has changed by itself. */
#define STEP_DEVIATIONS 3.0

enum {
    MIN_SAMPLES = 10,
    MAX_CANDIDATES = 200,
};

struct ratio {
    double logarithm, variance;
    size_t function;
};

static int by_variance(const void *a, const void *b)
{
    const struct ratio *first = a, *second = b;
    const int order = COMPARE(first->variance, second->variance);
    return order ? order : COMPARE(first->function, second->function);
}

static double relative_variance(const struct moments *side)
{
    return side->sample_squares / (side->sum * side->sum);
}

static double squared_deviations(const struct ratio *ratio, double factor)
{
    return pow(ratio->logarithm - factor, 2) / ratio->variance;
}

/* Takes the likeliest factor, where each function that it leaves out of step costs the same, however large.
 * So one function that has most of the time, and doubles, is not mistaken for the machine. */
void find_functions_in_step(const struct moments (*self)[SIDE_COUNT], size_t count, double drift,
                            double own_drift, bool *is_in_step)
{
    ARRAY(struct ratio) ratios = {0};
    for (size_t i = 0; i < count; i++) {
        const struct moments *before = &self[i][SIDE_BEFORE], *after = &self[i][SIDE_AFTER];
        if (before->samples + after->samples < MIN_SAMPLES || before->sum <= 0 || after->sum <= 0)
            continue;
        const struct ratio ratio = {log(after->sum / after->runs / (before->sum / before->runs)),
                                    relative_variance(before) + relative_variance(after) + pow(own_drift, 2),
                                    i};
        array_push(&ratios, ratio);
    }
    array_sort(&ratios, by_variance);

    const double limit = pow(STEP_DEVIATIONS, 2);
    double best = 0, least_cost = INFINITY;
    for (size_t i = 0; i <= MIN(ratios.count, (size_t)MAX_CANDIDATES) && drift > 0; i++) {
        const double factor = i ? ratios.items[i - 1].logarithm : 0;
        double cost = pow(factor / drift, 2);
        array_for_each (ratio, &ratios)
            cost += fmin(limit, squared_deviations(ratio, factor));
        if (cost < least_cost) {
            least_cost = cost;
            best = factor;
        }
    }
    array_for_each (ratio, &ratios)
        is_in_step[ratio->function] = squared_deviations(ratio, best) < limit;
    array_deinit(&ratios);
}
