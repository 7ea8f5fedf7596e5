/* Keeps a recording of the whole machine going on processors that come online. When one goes offline, as all
 * but the first do in a suspend, the kernel shuts its events down for good, and says nothing. Events that
 * follow a thread are not affected. A zeroed structure is ready. */
#pragma once

#include "record/sampling/counters.h"

struct cpu_watch {
    uint64_t enabled_time, checked_at; /* of its tracker, in nanoseconds */
    bool is_down, has_returned;
};

struct hotplug {
    ARRAY(struct cpu_watch) by_ring;
    uint64_t next_check;
};

/* Call it ten times a second or more. True if a processor has no running events. */
bool hotplug_find_stopped(struct hotplug *hotplug, const struct counters *counters);
/* Tries to give those new ones. True if that worked for any. */
bool hotplug_revive(struct hotplug *hotplug, struct counters *counters);
/* At the end: names the processors that were not sampled all the time that they ran. */
void hotplug_report(const struct hotplug *hotplug, const struct rings *rings, struct warnings *warnings);
void hotplug_deinit(struct hotplug *hotplug);
