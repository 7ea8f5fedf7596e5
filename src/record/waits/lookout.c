#include "record/waits/lookout.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/table.h"

/* In nanoseconds. */
enum {
    LEAST_AGE = 1000000,      /* most waits are shorter, and would end during the look */
    STARVING_TIME = 50000000, /* several of the ticks in which /proc counts running time */
    REPEAT_GAP = 1000000000,
};

/* Times are those of the latest news of each kind. */
struct watched_thread {
    uint32_t pid;
    uint64_t blocked, resumed, seen;
    bool is_in_doubt; /* it may be blocked whatever those say */
    bool is_queued;
    uint64_t runnable, running_time; /* when it was found not blocked, if nothing has been heard since */
    size_t last_sighting;            /* an index, which may have passed to another thread's */
};

struct queued_thread {
    uint32_t tid;
    uint64_t due; /* the earliest time for a look; zero if it is in doubt */
};

struct unconfirmed_sighting {
    struct sighting sighting;
    uint64_t start; /* of the look */
    bool was_in_doubt, has_moved;
};

struct lookout {
    struct lookout_options options;
    struct table threads; /* by tid */
    ARRAY(struct queued_thread) queue;
    uint64_t doubt_time, next_repeat;

    ARRAY(struct unconfirmed_sighting) sightings; /* those past `sighting_count` keep their buffers */
    size_t sighting_count, next_sighting;
};

struct lookout *lookout_create(struct lookout_options options)
{
    struct lookout *lookout = allocate(1, sizeof *lookout);
    lookout->options = options;
    return lookout;
}

static struct watched_thread *thread_in(struct table_slot slot)
{
    return (struct watched_thread *)(uintptr_t)slot.value;
}

void lookout_destroy(struct lookout *lookout)
{
    for (size_t i = 0; i < lookout->threads.capacity; i++)
        free(thread_in(lookout->threads.slots[i]));
    table_deinit(&lookout->threads);
    array_for_each (unconfirmed, &lookout->sightings)
        buffer_deinit(&unconfirmed->sighting.look.stack);
    array_deinit(&lookout->sightings);
    array_deinit(&lookout->queue);
    free(lookout);
}

static void enqueue(struct lookout *self, struct watched_thread *thread, uint32_t tid)
{
    if (!thread->is_queued)
        array_push(&self->queue, (struct queued_thread){.tid = tid});
    thread->is_queued = true;
}

static void forget(struct lookout *self, uint32_t tid)
{
    free(table_get_pointer(&self->threads, tid));
    table_remove(&self->threads, tid);
}

/* A switch record is written before its thread runs on, so it is there by the pass after the look. */
static void note_movement(struct lookout *self, const struct watched_thread *thread, uint32_t tid,
                          uint64_t time)
{
    if (thread->last_sighting >= self->sighting_count)
        return;
    struct unconfirmed_sighting *last = &self->sightings.items[thread->last_sighting];
    last->has_moved |= last->sighting.tid == tid && last->start <= time && time <= last->sighting.time;
}

void lookout_note(struct lookout *lookout, enum thread_news news, uint32_t pid, uint32_t tid, uint64_t time)
{
    if (news == NEWS_EXITED || (int32_t)tid <= 0) {
        forget(lookout, tid);
        return;
    }
    struct watched_thread *thread = table_get_pointer(&lookout->threads, tid);
    if (!thread)
        table_put_pointer(&lookout->threads, tid, thread = allocate(1, sizeof *thread));
    thread->pid = pid;
    uint64_t *latest = news == NEWS_BLOCKED   ? &thread->blocked
                       : news == NEWS_RESUMED ? &thread->resumed
                                              : &thread->seen;
    *latest = MAX(*latest, time);
    if (time > lookout->doubt_time) {
        thread->is_in_doubt = false;
        thread->runnable = 0;
    }
    if (news == NEWS_BLOCKED)
        enqueue(lookout, thread, tid);
    else if (news == NEWS_RESUMED)
        note_movement(lookout, thread, tid, time);
}

static bool is_blocked(const struct watched_thread *thread)
{
    return thread->blocked > thread->resumed || thread->seen > thread->resumed;
}

static void doubt_threads(struct lookout *self, bool only_blocked)
{
    self->doubt_time = clock_nanoseconds(self->options.clock);
    for (size_t i = 0; i < self->threads.capacity; i++) {
        struct watched_thread *thread = thread_in(self->threads.slots[i]);
        if (thread && (!only_blocked || is_blocked(thread))) {
            thread->is_in_doubt = true;
            thread->runnable = 0;
            enqueue(self, thread, (uint32_t)self->threads.slots[i].key);
        }
    }
}

void lookout_start_over(struct lookout *lookout)
{
    lookout->next_sighting = lookout->sighting_count;
    doubt_threads(lookout, false);
}

const struct sighting *lookout_take(struct lookout *lookout)
{
    while (lookout->next_sighting < lookout->sighting_count) {
        const struct unconfirmed_sighting *next = &lookout->sightings.items[lookout->next_sighting++];
        if (!next->has_moved)
            return &next->sighting;
    }
    lookout->next_sighting = lookout->sighting_count = 0;
    return NULL;
}

/* /proc does not tell whether it has a processor: that takes two looks. False if this one is no news. */
static bool judge_runnable(struct watched_thread *thread, struct sighting *sighting)
{
    if (!thread->is_in_doubt && !thread->runnable)
        return false;
    const uint64_t running_time = look_at_running_time(sighting->pid, sighting->tid);
    sighting->is_starved = thread->runnable && running_time == thread->running_time;
    thread->runnable = thread->is_in_doubt ? sighting->time : 0;
    thread->running_time = running_time;
    return thread->is_in_doubt || sighting->is_starved;
}

static void look_at(struct lookout *self, struct watched_thread *thread, uint32_t tid)
{
    array_extend(&self->sightings, self->sighting_count + 1);
    struct unconfirmed_sighting *next = &self->sightings.items[self->sighting_count];
    struct sighting *sighting = &next->sighting;
    next->start = clock_nanoseconds(self->options.clock);
    next->was_in_doubt = thread->is_in_doubt;
    next->has_moved = false;
    sighting->pid = thread->pid;
    sighting->tid = tid;
    sighting->result = look_at_thread(thread->pid, tid, self->options.stack_size, &sighting->look);
    sighting->time = clock_nanoseconds(self->options.clock);
    if (sighting->result == LOOK_GONE) {
        forget(self, tid);
        return;
    }
    if (sighting->result != LOOK_NOT_BLOCKED) {
        thread->seen = sighting->time;
        thread->runnable = 0;
    }
    if (sighting->result != LOOK_NOT_BLOCKED || judge_runnable(thread, sighting))
        thread->last_sighting = self->sighting_count++;
    thread->is_in_doubt = false;
    thread->is_queued = thread->runnable != 0;
}

static bool needs_look(const struct watched_thread *thread)
{
    return thread->is_in_doubt || thread->runnable ||
           (thread->blocked > thread->resumed && thread->seen <= thread->resumed);
}

static uint64_t time_for_look(const struct watched_thread *thread)
{
    if (thread->is_in_doubt)
        return 0;
    return thread->runnable ? thread->runnable + STARVING_TIME : thread->blocked + LEAST_AGE;
}

static int compare_due_times(const void *first, const void *second)
{
    const struct queued_thread *a = first, *b = second;
    return COMPARE(a->due, b->due);
}

static void prune_queue(struct lookout *self)
{
    size_t kept = 0;
    array_for_each (queued, &self->queue) {
        struct watched_thread *thread = table_get_pointer(&self->threads, queued->tid);
        if (thread && thread->is_queued && (thread->is_queued = needs_look(thread)))
            self->queue.items[kept++] = (struct queued_thread){queued->tid, time_for_look(thread)};
    }
    self->queue.count = kept;
}

void lookout_look(struct lookout *lookout, size_t count, uint64_t deadline)
{
    const uint64_t now = clock_nanoseconds(lookout->options.clock);
    if (lookout->options.repeats && now >= lookout->next_repeat) {
        doubt_threads(lookout, true);
        lookout->next_repeat = now + REPEAT_GAP;
    }
    prune_queue(lookout);
    array_sort(&lookout->queue, compare_due_times);
    for (size_t i = 0; i < MIN(count, lookout->queue.count); i++) {
        const struct queued_thread *queued = &lookout->queue.items[i];
        struct watched_thread *thread = table_get_pointer(&lookout->threads, queued->tid);
        if (!thread || !thread->is_queued) /* its id was used twice */
            continue;
        if (queued->due > now || (i && clock_nanoseconds(lookout->options.clock) > deadline))
            break;
        look_at(lookout, thread, queued->tid);
    }
    prune_queue(lookout);
}

bool lookout_is_busy(const struct lookout *lookout)
{
    return lookout->queue.count || lookout->sighting_count;
}

bool lookout_has_doubts(const struct lookout *lookout)
{
    for (size_t i = 0; i < lookout->sighting_count; i++)
        if (lookout->sightings.items[i].was_in_doubt)
            return true;
    array_for_each (queued, &lookout->queue)
        if (!queued->due)
            return true;
    return false;
}
