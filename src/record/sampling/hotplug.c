#include "record/sampling/hotplug.h"

#include "base/clock.h"
#include "record/system/machine.h"

/* In nanoseconds. */
enum {
    CHECK_GAP = 50000000,
    COARSEST_TICK = 20000000, /* a board's clock for events may count jiffies */
};

/* /sys would not show a processor that has come back since the last look. But its tracker's time stands. */
static bool has_stopped(struct cpu_watch *watch, const struct counters *counters, size_t ring_index)
{
    const uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    uint64_t enabled, again;
    if (!counters_tracked_time(counters, ring_index, &enabled))
        return true;
    const bool lags =
        watch->checked_at && enabled - watch->enabled_time + COARSEST_TICK < now - watch->checked_at;
    watch->enabled_time = enabled;
    watch->checked_at = now;
    return lags && counters_tracked_time(counters, ring_index, &again) && again == enabled;
}

bool hotplug_find_stopped(struct hotplug *hotplug, const struct counters *counters)
{
    const uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (now < hotplug->next_check)
        return false;
    hotplug->next_check = now + CHECK_GAP;
    array_extend(&hotplug->by_ring, counters->rings->each.count);
    bool is_any_down = false;
    for (size_t i = 0; i < hotplug->by_ring.count; i++) {
        struct cpu_watch *watch = &hotplug->by_ring.items[i];
        watch->is_down = watch->is_down || has_stopped(watch, counters, i);
        is_any_down |= watch->is_down;
    }
    return is_any_down;
}

bool hotplug_revive(struct hotplug *hotplug, struct counters *counters)
{
    bool has_gap = false;
    for (size_t i = 0; i < hotplug->by_ring.count; i++) {
        struct cpu_watch *watch = &hotplug->by_ring.items[i];
        if (!watch->is_down || !counters_reopen(counters, i))
            continue;
        *watch = (struct cpu_watch){.checked_at = clock_nanoseconds(CLOCK_MONOTONIC), .has_returned = true};
        has_gap = true;
    }
    return has_gap;
}

void hotplug_report(const struct hotplug *hotplug, const struct rings *rings, struct warnings *warnings)
{
    id_list online = {0};
    machine_list_cpus("online", &online);
    array_for_each (cpu, &online) {
        size_t i = 0;
        while (i < rings->each.count && rings->each.items[i].cpu.number != *cpu)
            i++;
        if (i == rings->each.count)
            warnings_add(warnings, "processor %d was added during the recording, and was not sampled", *cpu);
        else if (i < hotplug->by_ring.count && hotplug->by_ring.items[i].is_down)
            warnings_add(warnings, "processor %d was offline, and has not been sampled since", *cpu);
    }
    array_deinit(&online);
    for (size_t i = 0; i < hotplug->by_ring.count; i++)
        if (hotplug->by_ring.items[i].has_returned && rings->each.items[i].cpu.is_sampled)
            warnings_add(warnings, "processor %d was offline; its first 0.2 s after that may lack samples",
                         rings->each.items[i].cpu.number);
}

void hotplug_deinit(struct hotplug *hotplug)
{
    array_deinit(&hotplug->by_ring);
}
