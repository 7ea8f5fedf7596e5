#include "profile/filter.h"

enum {
    KERNEL_COMM_LENGTH = 15,
};

static bool in_ranges(const struct id_range *ranges, size_t count, int32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ranges[i].first <= id && id <= ranges[i].last)
            return true;
    return !count;
}

static bool in_times(const struct sample_filter *filter, uint64_t time)
{
    for (size_t i = 0; i < filter->times.count; i++)
        if (filter->times.items[i].first <= time && time <= filter->times.items[i].last)
            return true;
    return !filter->times.count;
}

/* A program's full name also finds it where the kernel has cut the name short. */
static bool in_comms(const struct sample_filter *filter, const char *comm)
{
    for (size_t i = 0; i < filter->comms.count; i++)
        if (strcmp(filter->comms.items[i], comm) == 0 ||
            (strlen(comm) == KERNEL_COMM_LENGTH &&
             strncmp(filter->comms.items[i], comm, KERNEL_COMM_LENGTH) == 0))
            return true;
    return !filter->comms.count;
}

/* "cycles" finds "cycles:u", "cycles/period=9/" and "cpu_core/cycles/u"; "sched" finds no
 * "sched:sched_switch". */
static bool names_event(const char *wanted, const char *name)
{
    const size_t length = strlen(wanted);
    if (strncmp(name, wanted, length) == 0) {
        const char *rest = name + length;
        const bool may_have_modifiers = *rest == ':' || (length && rest[-1] == '/');
        rest += *rest == ':';
        if (!*rest || *rest == '/' || (may_have_modifiers && !rest[strspn(rest, "ukhIGHpPSDWebR")]))
            return true;
    }
    const char *inner = strchr(name, '/');
    return inner && strncmp(inner + 1, wanted, length) == 0 && inner[1 + length] &&
           strchr("/,:", inner[1 + length]);
}

bool sample_filter_passes(const struct sample_filter *filter, const struct sample *sample, const char *comm)
{
    return in_ranges(filter->pids.items, filter->pids.count, sample->pid) &&
           in_ranges(filter->tids.items, filter->tids.count, sample->tid) &&
           in_ranges(filter->cpus.items, filter->cpus.count, sample->cpu) && in_times(filter, sample->time) &&
           in_comms(filter, comm) && (!filter->event || names_event(filter->event, sample->event->name));
}
