/* The steps of plan_init(), and what they share. */
#pragma once

#include "record/sampling/plan.h"

struct planner {
    struct plan *plan;
    const struct record_options *options;
    struct warnings *warnings;
    int tid;            /* what trials are opened on */
    uint64_t registers; /* those of --user-regs */
    bool takes_snapshots, samples_registers;
};

/* Whether the kernel takes it. If not, errno says why. */
bool planner_try_event(const struct planner *planner, const struct planned_event *event);
bool planner_try_attr(const struct planner *planner, const struct perf_event_attr *attr);
/* The same, but it also tries variations that change nothing for the user, and keeps one that is taken. */
bool planner_fit_event(const struct planner *planner, struct planned_event *event);

/* What to ask the kernel for, once the tracker and the kind of call graph are chosen. */
bool planner_describe(const struct planner *planner, const struct event_choice *choice,
                      struct perf_event_attr *attr, struct error *error);

/* The steps, in their order. */
bool plan_tracker(const struct planner *planner, struct error *error);
bool plan_event(const struct planner *planner, struct event_choice choice, struct error *error);
bool plan_gears(const struct planner *planner, struct error *error);
bool plan_switch_records(const struct planner *planner, struct error *error);
void plan_ksymbols(const struct planner *planner);
