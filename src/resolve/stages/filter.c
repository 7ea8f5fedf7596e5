#include "resolve/stages/stages.h"

enum {
    KERNEL_COMM_LENGTH = 15,
};

struct filter_stage {
    struct stage stage;
    struct stage *upstream;
    const struct sample_filter *filter;
    const uint64_t *start_time;
    struct refused_samples *refused;

    struct resolved_sample stretch; /* `sample` is null unless one is being cut */
    struct sample part;             /* of it; the last that was given */
};

static bool in_ranges(const struct id_range *ranges, size_t count, int32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ranges[i].first <= id && id <= ranges[i].last)
            return true;
    return !count;
}

static bool in_times(const struct sample_filter *filter, uint64_t start, uint64_t time)
{
    for (size_t i = 0; i < filter->times.count; i++) {
        const struct time_range range = time_range_from(filter->times.items[i], start);
        if (range.first <= time && time <= range.last)
            return true;
    }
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

static bool in_events(const struct sample_filter *filter, const struct event *event)
{
    for (size_t i = 0; i < filter->events.count; i++)
        if (names_event(filter->events.items[i], event->name) ||
            (event->on_all_cores && names_event(filter->events.items[i], event->on_all_cores->name)))
            return true;
    return !filter->events.count;
}

static bool is_of_chosen_task(const struct sample_filter *filter, const struct sample *sample,
                              const char *comm)
{
    return in_ranges(filter->pids.items, filter->pids.count, sample->pid) &&
           in_ranges(filter->tids.items, filter->tids.count, sample->tid) &&
           in_ranges(filter->cpus.items, filter->cpus.count, sample->cpu) && in_comms(filter, comm);
}

static bool passes(const struct filter_stage *self, const struct sample *sample, const char *comm)
{
    const struct sample_filter *filter = self->filter;
    return is_of_chosen_task(filter, sample, comm) && in_times(filter, *self->start_time, sample->time) &&
           in_events(filter, sample->event);
}

/* The earliest part of the stretch, after the last one, that lies in a range. Ranges may overlap. */
static bool next_part(struct filter_stage *self, struct resolved_sample *sample)
{
    const struct sample *whole = self->stretch.sample;
    const uint64_t from = self->part.time + self->part.period, until = whole->time + whole->period;
    uint64_t start = self->filter->times.count ? until : from, end = until;
    array_for_each (given, &self->filter->times) {
        const struct time_range range = time_range_from(*given, *self->start_time);
        if (range.last >= MAX(range.first, from) && MAX(range.first, from) < start) {
            start = MAX(range.first, from);
            end = range.last < until ? range.last + 1 : until;
        }
    }
    if (start >= end) {
        self->stretch.sample = NULL;
        return false;
    }
    self->part.time = start;
    self->part.period = end - start;
    *sample = self->stretch;
    sample->sample = &self->part;
    return true;
}

static bool first_part(struct filter_stage *self, struct resolved_sample *sample)
{
    if (!is_of_chosen_task(self->filter, sample->sample, sample->task->comm))
        return false;
    self->stretch = *sample;
    self->part = *sample->sample;
    self->part.period = 0;
    return next_part(self, sample);
}

static void note_refused(struct refused_samples *refused, const struct sample *sample, const char *comm)
{
    refused->first_time = refused->thread_count ? MIN(refused->first_time, sample->time) : sample->time;
    refused->last_time = MAX(refused->last_time, sample->time);
    refused->has_cpus |= sample->cpu >= 0;
    for (size_t i = 0; i < refused->thread_count; i++)
        if (refused->threads[i].tid == sample->tid &&
            strncmp(refused->threads[i].comm, comm, REFUSED_NAME_SIZE - 1) == 0)
            return;
    refused->has_more_threads = refused->thread_count == REFUSED_THREADS_KEPT;
    if (refused->has_more_threads)
        return;
    struct refused_thread *thread = &refused->threads[refused->thread_count++];
    *thread = (struct refused_thread){.pid = sample->pid, .tid = sample->tid};
    memcpy(thread->comm, comm, strnlen(comm, REFUSED_NAME_SIZE - 1));
}

static enum pulled pull(struct stage *stage, struct resolved_sample *sample, struct error *error)
{
    struct filter_stage *self = (struct filter_stage *)stage;
    if (self->stretch.sample && next_part(self, sample))
        return PULLED_SAMPLE;
    for (;;) {
        const enum pulled pulled = stage_pull(self->upstream, sample, error);
        if (pulled != PULLED_SAMPLE || (sample->sample->event->wait_role == WAIT_ROLE_THREAD_TIME
                                            ? first_part(self, sample)
                                            : passes(self, sample->sample, sample->task->comm)))
            return pulled;
        if (self->refused)
            note_refused(self->refused, sample->sample, sample->task->comm);
    }
}

static void destroy(struct stage *stage)
{
    free(stage);
}

struct stage *filter_stage_create(struct stage *upstream, const struct sample_filter *filter,
                                  const uint64_t *start_time, struct refused_samples *refused)
{
    struct filter_stage *self = allocate(1, sizeof *self);
    *self = (struct filter_stage){.stage = {pull, destroy},
                                  .upstream = upstream,
                                  .filter = filter,
                                  .start_time = start_time,
                                  .refused = refused};
    return &self->stage;
}
