/* The events that --off-cpu and --switch-events add. */
#include "record/sampling/planning/planner.h"

#include "perfdata/waits.h"
#include "record/sampling/gears.h"
#include "record/sampling/registers.h"

#include <errno.h>
#include <stdio.h>

enum {
    MAX_LOOK_SIZE = 63 << 10, /* the sample must fit a record */
};

/* It takes no samples: with --off-cpu, the recorder's looks at blocked threads pass for them. */
bool plan_switch_records(const struct planner *planner, struct error *error)
{
    struct plan *plan = planner->plan;
    struct planned_event event = {
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .size = EVENT_ATTR_SIZE,
                 .config = PERF_COUNT_SW_DUMMY,
                 .sample_period = 1,
                 .sample_type = plan->tracker.sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN,
                 .read_format = plan->tracker.read_format,
                 .exclude_kernel = true,
                 .exclude_hv = true,
                 .sample_id_all = true,
                 .exclude_callchain_kernel = true,
                 .exclude_callchain_user = true,
                 .use_clockid = plan->tracker.use_clockid,
                 .context_switch = true,
                 .clockid = plan->tracker.clockid}};
    snprintf(event.name, sizeof event.name, "%s", planner->options->off_cpu ? LOOK_EVENT_NAME : "dummy:u");
    if (planner->options->off_cpu && planner->samples_registers) {
        event.attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        event.attr.sample_regs_user = registers_for_looks(plan->arch);
        event.attr.sample_stack_user = MIN(planner->options->snapshot_size, (uint32_t)MAX_LOOK_SIZE);
    }
    if (!planner_try_event(planner, &event))
        return fail_errno(error, "cannot record switches, which needs Linux 4.3");
    plan->switch_event = plan->events.count;
    array_push(&plan->events, event);
    return true;
}

/* There are none where the kernel may not be sampled: context-switches:u would open and never fire. */
bool plan_gears(const struct planner *planner, struct error *error)
{
    for (size_t gear = 0; gear < GEAR_COUNT; gear++) {
        const struct event_choice choice = {.type = PERF_TYPE_SOFTWARE,
                                            .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                            .period = gear_periods[gear]};
        struct planned_event event = {.gear = (uint8_t)(gear + 1)};
        snprintf(event.name, sizeof event.name, gear ? "context-switches/period=%u/" : "context-switches",
                 gear_periods[gear]);
        if (!planner_describe(planner, &choice, &event.attr, error))
            return false;
        event.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
        if (!planner_fit_event(planner, &event)) {
            if (gear || (errno != EACCES && errno != EPERM))
                return event_fail(&event.attr, planner->tid, event.name, error);
            warnings_add(
                planner->warnings,
                "finding the stacks of waits by looking at blocked threads, which misses short waits: %s",
                paranoia_remedy(1).message);
            return true;
        }
        array_push(&planner->plan->events, event);
    }
    planner->plan->has_gears = true;
    return true;
}
