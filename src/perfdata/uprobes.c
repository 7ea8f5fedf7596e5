#include "perfdata/uprobes.h"

#include "perfdata/format.h"

/* No other tracepoint gives samples in user mode. The uprobe PMU has no fixed type. */
static bool may_be_uprobe(const struct event *event)
{
    return event->type == PERF_TYPE_TRACEPOINT ||
           (event->type >= PERF_TYPE_MAX &&
            span_starts_with(span_of_string(event->name), span_of_string("uprobe")));
}

void uprobes_mark_events(struct recording *recording)
{
    if (!recording->kernel_release || strverscmp(recording->kernel_release, "6.12") < 0)
        return;
    array_for_each (event, &recording->events)
        (*event)->uprobe_adds_caller = may_be_uprobe(*event) && !(*event)->defers_user_chain;
}
