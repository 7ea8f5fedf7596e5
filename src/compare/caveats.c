#include "compare/caveats.h"

#include <math.h>

/* Shares of the samples, and a ratio of periods. */
#define MAX_QUALITY_DIFFERENCE 0.02
#define MAX_LOSS 0.01
#define MAX_PERIOD_RATIO 1.05

static void compare_runs(struct comparison *comparison, const struct run *first, const struct run *run,
                         struct warnings *warnings)
{
    const bool has_other_unit = run->unit != first->unit || run->counted != first->counted;
    comparison->is_normalized |= has_other_unit;
    if (run->event != first->event)
        warnings_add(warnings, "the recordings differ in their event, %s and %s, which fakes changes%s",
                     first->event, run->event, has_other_unit ? "; only shares are compared" : "");
    else if (strcmp(run->unit, "samples") == 0 && !comparison->is_normalized &&
             fmax(run->period, first->period) > MAX_PERIOD_RATIO * fmin(run->period, first->period))
        warnings_add(warnings, "the recordings differ in their rate of sampling, so counts of samples fake "
                               "changes; leave out --weight samples");
    if (run->host != first->host && *run->host && *first->host && run->depends_on_speed &&
        !comparison->is_normalized)
        warnings_add(warnings, "the recordings are of different machines, whose speed may differ");
}

static void check_run(const struct comparison *comparison, const struct run *run, struct warnings *warnings)
{
    const double lost =
        (double)run->summary.lost / ((double)run->summary.lost + (double)run->summary.samples);
    if (lost > MAX_LOSS)
        warnings_add(warnings, "%s lost %.1f%% of its samples, which fakes changes", run->name, 100 * lost);
    if (run->summary.is_cut && !comparison->is_normalized)
        warnings_add(warnings, "%s was cut short, which fakes changes", run->name);
}

/* Whether that many of the samples of each side are alike shares, or differ by no more than chance. */
static bool is_alike(const struct resolver_summary *sides, uint64_t before, uint64_t after, const char *what,
                     struct warnings *warnings)
{
    const double counts[] = {(double)sides[SIDE_BEFORE].samples, (double)sides[SIDE_AFTER].samples};
    const double shares[] = {(double)before / counts[0], (double)after / counts[1]};
    const double pooled = ((double)before + (double)after) / (counts[0] + counts[1]);
    const double noise = sqrt(pooled * (1 - pooled) * (1 / counts[0] + 1 / counts[1]));
    const double difference = fabs(shares[1] - shares[0]);
    if (difference <= MAX_QUALITY_DIFFERENCE || (difference <= 3 * noise && difference < 0.5))
        return true;
    warnings_add(warnings,
                 "the sides differ in stack quality: %.1f%% of stacks %s before, %.1f%% after. That fakes "
                 "changes in callers, so only self weights are judged; see 'unspool doctor'",
                 100 * shares[0], what, 100 * shares[1]);
    return false;
}

void find_caveats(struct comparison *comparison, struct warnings *warnings)
{
    const struct run *first = comparison_first_run(comparison, SIDE_BEFORE);
    bool has_call_graphs = true;
    array_for_each (run, &comparison->runs) {
        compare_runs(comparison, first, run, warnings);
        check_run(comparison, run, warnings);
        has_call_graphs &= run->has_call_graphs;
    }
    const struct resolver_summary sides[] = {comparison_summary(comparison, SIDE_BEFORE),
                                             comparison_summary(comparison, SIDE_AFTER)};
    comparison->has_like_stacks =
        is_alike(sides, sides[0].ends[END_ROOT], sides[1].ends[END_ROOT], "are complete", warnings) &&
        is_alike(sides, sides[0].with_gap, sides[1].with_gap, "have a gap", warnings) &&
        is_alike(sides, sides[0].ends[END_NOT_RECORDED], sides[1].ends[END_NOT_RECORDED], "were not recorded",
                 warnings) &&
        has_call_graphs;
}
