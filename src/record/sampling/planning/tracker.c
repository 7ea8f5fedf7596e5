/* The event that reports mappings, names, forks and exits, with all that this kernel can tell of them. */
#include "record/sampling/planning/planner.h"

#include "perfdata/format.h"

#include <errno.h>

static bool drop_newest_feature(struct perf_event_attr *attr)
{
    if (attr->read_format) { /* Linux 6.0 */
        attr->read_format = 0;
    } else if (attr->build_id) { /* 5.12 */
        attr->build_id = false;
    } else if (attr->use_clockid) { /* 4.1 */
        attr->use_clockid = false;
        attr->clockid = 0;
    } else if (attr->mmap2) { /* 3.16 */
        attr->mmap2 = attr->comm_exec = false;
    } else {
        return false;
    }
    return true;
}

/* Those that end every record, and so must be the same for all events. */
static uint64_t choose_common_fields(const struct record_options *options)
{
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                      (options->sampling.fields & (PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
    if (options->events.count > 1 || is_attaching(options) || records_switches(options))
        fields |= PERF_SAMPLE_IDENTIFIER;
    if (options->all_cpus || options->cpus.count || records_switches(options))
        fields |= PERF_SAMPLE_CPU;
    array_for_each (event, &options->events)
        fields |= (event->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_CPU : 0) |
                  (event->modifiers.reads_group ? PERF_SAMPLE_IDENTIFIER : 0);
    return fields;
}

static bool plan_containers(const struct planner *planner, struct error *error)
{
    struct perf_event_attr *tracker = &planner->plan->tracker;
    tracker->namespaces = planner->options->sampling.tracks_namespaces;
    if (tracker->namespaces && !planner_try_attr(planner, tracker))
        return fail_errno(error, "--namespaces needs Linux 4.12, and root or CAP_PERFMON");
    tracker->cgroup = (planner->options->sampling.fields & PERF_SAMPLE_CGROUP) != 0;
    struct perf_event_attr trial = *tracker;
    trial.sample_type |= PERF_SAMPLE_CGROUP;
    return !tracker->cgroup || planner_try_attr(planner, &trial) ||
           fail_errno(error, "--all-cgroups needs Linux 5.7 with CONFIG_CGROUP_PERF");
}

bool plan_tracker(const struct planner *planner, struct error *error)
{
    const struct sampling_options *sampling = &planner->options->sampling;
    struct perf_event_attr *tracker = &planner->plan->tracker;
    *tracker = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = EVENT_ATTR_SIZE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = choose_common_fields(planner->options),
        .read_format = READ_FORMAT_LOST,
        .exclude_kernel = true,
        .exclude_hv = true,
        .mmap = true,
        .comm = true,
        .task = true,
        .sample_id_all = true,
        .mmap2 = true,
        .comm_exec = true,
        .use_clockid = true,
        .build_id = true,
        .clockid = sampling->has_clock ? sampling->clock : CLOCK_MONOTONIC, /* as jitdumps have it */
    };
    while (!planner_try_attr(planner, tracker))
        if ((errno != EINVAL && errno != E2BIG) || !drop_newest_feature(tracker))
            return event_fail(tracker, planner->tid, "any event", error);
    if (!tracker->use_clockid && sampling->has_clock)
        return fail(error, "this kernel cannot stamp samples with that clock: leave out -k");
    if (!tracker->use_clockid)
        warnings_add(planner->warnings,
                     "this kernel cannot stamp samples with CLOCK_MONOTONIC, so the times in "
                     "jitdump files will not match");
    return plan_containers(planner, error);
}

void plan_ksymbols(const struct planner *planner)
{
    struct perf_event_attr trial = planner->plan->tracker;
    trial.ksymbol = true; /* Linux 5.1 */
    if (plan_samples_kernel(planner->plan) && planner_try_attr(planner, &trial))
        planner->plan->tracker = trial;
}
