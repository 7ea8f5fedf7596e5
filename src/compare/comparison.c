#include "compare/comparison.h"

#include "compare/caveats.h"
#include "compare/inlining.h"
#include "compare/matching.h"
#include "compare/stack_keys.h"

#include <linux/perf_event.h>

static bool depends_on_speed(const struct event *event)
{
    if (event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_TRACEPOINT)
        return event_is_clock(event);
    const uint32_t counter = (uint32_t)event->config; /* the upper half names a kind of core */
    return event->type != PERF_TYPE_HARDWARE ||
           (counter != PERF_COUNT_HW_INSTRUCTIONS && counter != PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
}

/* By name and without modifiers, as the numbers of tracepoints and of PMUs differ between machines. */
static uint64_t what_is_counted(const struct event *event)
{
    if (event_is_clock(event))
        return 0;
    if (event->type == PERF_TYPE_HARDWARE)
        return (uint64_t)(uint32_t)event->config + 1;
    const char *modifiers = event->type == PERF_TYPE_TRACEPOINT ? NULL : strchr(event->name, ':');
    return hash_bytes(event->name, modifiers ? (size_t)(modifiers - event->name) : strlen(event->name));
}

void comparison_add(struct comparison *comparison, enum side side, const struct tally *tally)
{
    const struct store_recording *recording = &tally->recording;
    struct interner *strings = &comparison->strings;
    struct run run = {
        .side = side,
        .name = intern_string(strings, recording->name),
        .event = intern_string(strings, tally->event->name),
        .unit = intern_string(strings, tally_unit(tally)),
        .host = intern_string(strings, recording->hostname ? recording->hostname : ""),
        .counted = tally_counts_time(tally) ? 0 : what_is_counted(tally->event),
        .has_call_graphs = event_has_call_graphs(tally->event),
        .depends_on_speed = tally_counts_time(tally) || depends_on_speed(tally->event),
        .weight = tally->weight,
        .period = (double)tally->event->fixed_period,
        .summary = tally->summary,
    };
    sightings_add(comparison, &run, tally);
    array_push(&comparison->runs, run);
    comparison->run_counts[side]++;
}

void comparison_finish(struct comparison *comparison, bool normalize, struct warnings *warnings)
{
    comparison->unit = comparison_first_run(comparison, SIDE_BEFORE)->unit;
    comparison->is_normalized = normalize;
    comparison->caveats = warnings_create();
    find_caveats(comparison, comparison->caveats);

    struct binary_pairs pairs;
    binary_pairs_init(&pairs, comparison->sightings, comparison->caveats);
    uint32_t *function_pairs = match_functions(comparison, &pairs);
    weigh_stacks(comparison);
    match_inlining(comparison, &pairs, function_pairs);
    free(function_pairs);
    binary_pairs_deinit(&pairs);

    size_t count;
    const char *const *caveats = warnings_list(comparison->caveats, &count);
    for (size_t i = 0; i < count; i++)
        warnings_add(warnings, "%s", caveats[i]);
}

void comparison_deinit(struct comparison *comparison)
{
    array_for_each (run, &comparison->runs)
        array_deinit(&run->rows);
    array_deinit(&comparison->runs);
    array_for_each (function, &comparison->functions)
        array_deinit(&function->absorbed);
    array_deinit(&comparison->functions);
    array_deinit(&comparison->stacks);
    interner_deinit(&comparison->strings);
    interner_deinit(&comparison->stack_keys);
    warnings_destroy(comparison->caveats);
    sightings_destroy(comparison->sightings);
}

const struct run *comparison_first_run(const struct comparison *comparison, enum side side)
{
    const struct run *run = comparison->runs.items;
    while (run->side != side)
        run++;
    return run;
}

struct resolver_summary comparison_summary(const struct comparison *comparison, enum side side)
{
    struct resolver_summary sum = {0};
    array_for_each (run, &comparison->runs) {
        if (run->side != side)
            continue;
        sum.sample_records += run->summary.sample_records;
        sum.samples += run->summary.samples;
        sum.lost = add_weights(sum.lost, run->summary.lost);
        sum.with_gap += run->summary.with_gap;
        sum.stitched += run->summary.stitched;
        for (size_t i = 0; i < END_COUNT; i++)
            sum.ends[i] += run->summary.ends[i];
    }
    return sum;
}
