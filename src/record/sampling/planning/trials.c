/* Asks the kernel what it allows, by opening events that never run. */
#include "record/sampling/planning/planner.h"

#include "record/sampling/registers.h"

#include <errno.h>
#include <unistd.h>

/* Each processor is tried, since those of one machine may have different counters. */
bool planner_try_event(const struct planner *planner, const struct planned_event *event)
{
    struct perf_event_attr trial = planned_event_attr(event);
    trial.disabled = true;
    errno = ENODEV;
    bool is_opened = false;
    array_for_each (cpu, &planner->plan->cpus) {
        if (!cpu->is_online || !cpu->is_sampled || !planned_event_runs_on(event, cpu->number))
            continue;
        const int descriptor = event_open(&trial, planner->tid, cpu->number, NO_GROUP);
        if (descriptor < 0)
            return false;
        is_opened = true;
        if (trial.type == PERF_TYPE_TRACEPOINT)
            array_push(&planner->plan->held, descriptor);
        else
            close(descriptor);
        if (trial.type == PERF_TYPE_SOFTWARE || trial.type == PERF_TYPE_TRACEPOINT)
            break;
    }
    return is_opened;
}

bool planner_try_attr(const struct planner *planner, const struct perf_event_attr *attr)
{
    return planner_try_event(planner, &(struct planned_event){.attr = *attr});
}

bool planner_fit_event(const struct planner *planner, struct planned_event *event)
{
    struct planned_event trial = *event;
    if (planner_try_event(planner, &trial))
        return true;
    /* Only hardware counters of machines with SVE give the vector length. */
    trial.attr.sample_regs_user &= ~REGISTER_VECTOR_GRANULES;
    bool fits = planner_try_event(planner, &trial);
    /* Apple's counters refuse to count in guests. */
    if (!fits && errno == EOPNOTSUPP && !trial.attr.exclude_host) {
        trial.attr.exclude_guest = true;
        fits = planner_try_event(planner, &trial);
    }
    if (fits)
        *event = trial;
    return fits;
}
