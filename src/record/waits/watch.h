/* The recorder's part in --off-cpu and --switch-events. It sees each record while that is in its ring,
 * chooses the gear, and adds records as if the kernel had written them: looks at blocked threads, and marks
 * that tell when switches are recorded. */
#pragma once

#include "record/sampling/counters.h"

/* Null unless switches are recorded. It becomes the tap of the counters' rings, and must outlive their
 * draining. `command` is the pid of one that is about to run. */
struct wait_watch *wait_watch_create(const struct record_options *options, struct counters *counters,
                                     struct rings *rings, int command);
void wait_watch_destroy(struct wait_watch *watch);

/* True from a start of the counters until each thread has had a look. They should run on until then: a thread
 * that never moves is otherwise not in the recording at all. */
bool wait_watch_is_surveying(const struct wait_watch *watch);

/* Once the rings are no longer drained: tells what the user should know of the stacks of waits. */
void wait_watch_report(const struct wait_watch *watch, struct warnings *warnings);
