/* The events that the user chose, or the nearest that the kernel takes. */
#include "record/sampling/planning/planner.h"

#include "record/events/pmus.h"
#include "record/events/syntax.h"

#include <errno.h>

static bool fall_back(const struct planner *planner, struct event_choice *choice, int cause)
{
    struct event_modifiers *modifiers = &choice->modifiers;
    const bool is_forbidden = cause == EACCES || cause == EPERM;
    if (is_forbidden && !modifiers->user && !modifiers->kernel) {
        warnings_add(planner->warnings, "sampling user space only: %s", paranoia_remedy(1).message);
        modifiers->user = true;
        return true;
    }
    if (modifiers->takes_less_precision && modifiers->precision) {
        modifiers->precision--;
        return true;
    }
    const bool is_cycles = choice->type == PERF_TYPE_HARDWARE && choice->config == PERF_COUNT_HW_CPU_CYCLES;
    if (!is_cycles || cause == EACCES)
        return false;
    /* Counters interrupt even the code that sets the other clocks. */
    const int clock = planner->plan->tracker.clockid;
    const bool blames_clock = cause == EINVAL && planner->plan->tracker.use_clockid &&
                              clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW;
    warnings_add(planner->warnings, "this machine cannot sample cycles%s; sampling cpu-clock%s",
                 blames_clock ? " with that clock" : "",
                 planner->options->period || choice->period ? ", so -c counts nanoseconds" : "");
    if (!choice->is_renamed)
        strcpy(choice->name, "cpu-clock");
    choice->type = PERF_TYPE_SOFTWARE;
    choice->config = PERF_COUNT_SW_CPU_CLOCK;
    modifiers->precision = 0;
    return true;
}

static void check_inheritance(const struct planner *planner, struct planned_event *leader)
{
    struct planned_event trial = *leader;
    trial.attr.inherit = true;
    leader->refuses_inheritance = planner->tid != EVERY_TASK && !planner_try_event(planner, &trial);
    if (leader->refuses_inheritance && !planner->options->sampling.no_inherit)
        warnings_add(planner->warnings,
                     "before Linux 6.12, :S leaves out the threads and processes that start");
}

/* A member's samples are copies of the leader's. */
static void follow_leader(struct planned_event *event)
{
    const struct planned_event *leader = event;
    while (leader->is_member)
        leader--;
    event->attr.sample_type = leader->attr.sample_type | PERF_SAMPLE_PERIOD;
    event->attr.sample_regs_user = leader->attr.sample_regs_user;
    event->attr.sample_stack_user = leader->attr.sample_stack_user;
    event->attr.sample_max_stack = leader->attr.sample_max_stack;
    event->attr.exclude_callchain_user = leader->attr.exclude_callchain_user;
    event->attr.exclude_callchain_kernel = leader->attr.exclude_callchain_kernel;
}

bool plan_event(const struct planner *planner, struct event_choice choice, struct error *error)
{
    array_push(&planner->plan->events, (struct planned_event){.filter = choice.filter,
                                                              .excludes_recorder = choice.excludes_recorder,
                                                              .group_size = choice.group_size,
                                                              .is_member = choice.is_member});
    struct planned_event *event = &planner->plan->events.items[planner->plan->events.count - 1];
    event->is_read = choice.is_member ? event[-1].is_read : choice.modifiers.reads_group;
    pmu_list_cpus(choice.pmu, &event->cpus);
    for (;;) {
        if (!planner_describe(planner, &choice, &event->attr, error))
            return false;
        event_choice_format(&choice, event->name, sizeof event->name);
        if (planner_fit_event(planner, event))
            break;
        if (!fall_back(planner, &choice, errno))
            return event_fail(&event->attr, planner->tid, event->name, error);
    }
    if (event->is_member)
        event->refuses_inheritance = event[-1].refuses_inheritance;
    else if (event->is_read)
        check_inheritance(planner, event);
    if (event->is_read)
        follow_leader(event);
    return true;
}
