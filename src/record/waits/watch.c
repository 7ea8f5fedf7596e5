#include "record/waits/watch.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "perfdata/records.h"
#include "record/sampling/gears.h"
#include "record/system/tasks.h"
#include "record/waits/made_up.h"

#include <inttypes.h>

enum {
    TICK = 3,       /* milliseconds between drains while waits may need a look */
    SLOW_TICK = 20, /* and otherwise */
    MILLISECOND = 1000000,
    LOOKING_TIME = 2 * MILLISECOND, /* of each tick */
    MARK_GAP = 250 * MILLISECOND,   /* so that a recording which is cut off still tells how long it ran */
    STACKS_PER_SAMPLE = 4,          /* the budget for waits, beside the frequency of -F */
    MAX_FREQUENCY = 100000,
    TRAILER_SIZE = 32,
    MOST_MADE_UP = 2 << 20, /* bytes of looks that await a slow taker */
};

/* The longest that the first looks may hold up the end of a recording. */
#define SURVEY_TIME UINT64_C(5000000000)

/* No counter has it. */
#define LOOK_ID UINT64_MAX

struct wait_watch {
    struct ring_tap tap;
    const struct record_options *options;
    struct counters *counters;
    const struct perf_event_attr *attr; /* of the event that has the switch records and the looks */
    struct lookout *lookout;            /* null without --off-cpu */
    struct gears gears;
    bool has_gears, follows_forks;

    bool is_recording, has_full_ring;
    uint64_t last_start, last_stop; /* of the counters, as far as they have been marked */
    uint64_t overflow_time;         /* the earliest in this pass, or zero */
    uint64_t next_mark, next_look;
    _Atomic uint64_t surveyed_start; /* the last start since which every thread has been met */
    struct buffer record;

    size_t highest_gear;
    uint64_t refused_looks;
};

static uint64_t now(const struct wait_watch *self)
{
    return clock_nanoseconds(self->attr->clockid);
}

/* At the record's pid, tid and time. */
static struct cursor origin_of(struct span bytes)
{
    struct cursor cursor = cursor_over(bytes, false);
    const bool is_sample = cursor_u32(&cursor) == PERF_RECORD_SAMPLE;
    cursor_seek(&cursor, is_sample ? RECORD_HEADER_SIZE + 2 * sizeof(uint64_t) : bytes.size - TRAILER_SIZE);
    return cursor;
}

static void note_thread(struct wait_watch *self, enum thread_news news, struct span bytes)
{
    struct cursor origin = origin_of(bytes);
    const uint32_t pid = cursor_u32(&origin), tid = cursor_u32(&origin);
    lookout_note(self->lookout, news, pid, tid, cursor_u64(&origin));
}

static void note_overflow(struct ring_tap *tap, const struct ring *ring, struct span last)
{
    struct wait_watch *self = (struct wait_watch *)tap;
    self->has_full_ring |= !ring->is_for_gears;
    if (ring->is_for_gears || !last.size)
        return;
    struct cursor origin = origin_of(last);
    cursor_skip(&origin, 2 * sizeof(uint32_t));
    const uint64_t time = cursor_u64(&origin);
    if (!self->overflow_time || time < self->overflow_time)
        self->overflow_time = time;
}

static void note_switch(struct wait_watch *self, const struct record *record)
{
    const bool leaves = record->misc & MISC_SWITCH_OUT;
    self->gears.switches += leaves;
    if (!leaves || !(record->misc & MISC_SWITCH_PREEMPTED))
        note_thread(self, leaves ? NEWS_BLOCKED : NEWS_RESUMED, record->bytes);
}

static void note(struct ring_tap *tap, const struct ring *ring, struct span bytes)
{
    struct wait_watch *self = (struct wait_watch *)tap;
    struct record record = {.bytes = bytes};
    struct task_record task;
    record_read_header(&record, bytes.data);
    if (record.type == PERF_RECORD_COMM && !self->last_start && !self->last_stop)
        self->is_recording = true; /* the command has been executed */
    if (!self->lookout)
        return;
    if (ring->is_for_gears) {
        if (record.type == PERF_RECORD_SAMPLE)
            note_thread(self, NEWS_STACK_TAKEN, bytes);
        return;
    }
    if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE)
        note_switch(self, &record);
    else if (record.type == PERF_RECORD_LOST)
        tap->has_lost = true;
    else if ((record.type == PERF_RECORD_EXIT || (record.type == PERF_RECORD_FORK && self->follows_forks)) &&
             task_record_decode(&record, &task))
        lookout_note(self->lookout, record.type == PERF_RECORD_EXIT ? NEWS_EXITED : NEWS_RESUMED,
                     (uint32_t)task.pid, (uint32_t)task.tid, 0);
}

static void meet_threads(struct wait_watch *self, const id_list *pids)
{
    const struct record_options *options = self->options;
    id_list tids = {0};
    array_for_each (pid, pids) {
        tids.count = 0;
        tasks_list_threads(*pid, &tids);
        bool is_whole = !options->tids.count;
        array_for_each (tid, &tids)
            is_whole = is_whole || id_list_has(&options->pids, *tid);
        array_for_each (tid, &tids)
            if (is_whole || id_list_has(&options->tids, *tid))
                lookout_note(self->lookout, NEWS_RESUMED, (uint32_t)*pid, (uint32_t)*tid, 0);
    }
    array_deinit(&tids);
}

static void deliver(struct wait_watch *self)
{
    buffer_append(&self->tap.made_up, self->record.data, self->record.size);
}

static void add_mark(struct wait_watch *self, bool is_recording, uint64_t time)
{
    make_switch_mark(is_recording, MARK_BY_CHOICE, time, &self->record);
    deliver(self);
    self->is_recording = is_recording;
    self->next_mark = time + MARK_GAP;
}

static void mark_overflow(struct wait_watch *self)
{
    if (self->overflow_time && self->is_recording) {
        make_switch_mark(false, MARK_BY_OVERFLOW, self->overflow_time, &self->record);
        deliver(self);
        self->next_mark = 0;
    }
    self->overflow_time = 0;
}

/* Another thread may start and stop the counters. */
static void mark_start_and_stop(struct wait_watch *self)
{
    const uint64_t time = now(self), stop = self->counters->stop_time, start = self->counters->start_time;
    if (stop != self->last_stop)
        add_mark(self, false, stop);
    if (start != self->last_start) {
        add_mark(self, true, start);
        self->tap.has_lost = true;
    }
    self->last_start = start;
    self->last_stop = stop;
    self->is_recording = self->is_recording && stop <= start;
    if (self->is_recording && time >= self->next_mark && !self->has_full_ring) {
        if (!self->next_mark) /* an overflow has ended */
            self->tap.has_lost = true;
        add_mark(self, true, time);
    }
    self->has_full_ring = false;
}

static void add_looks(struct wait_watch *self)
{
    if (atomic_exchange(&self->tap.has_lost, false))
        lookout_start_over(self->lookout);
    for (const struct sighting *sighting; (sighting = lookout_take(self->lookout));) {
        self->refused_looks += sighting->result == LOOK_REFUSED;
        if (sighting->result == LOOK_NOT_BLOCKED)
            make_runnable_mark(sighting, &self->record);
        else
            make_look_sample(sighting, self->attr, LOOK_ID, &self->record);
        deliver(self);
    }
    const uint64_t time = now(self);
    if (!self->is_recording || time < self->next_look || self->tap.made_up.size > MOST_MADE_UP)
        return;
    /* Without gears, looks are all there is. */
    const uint64_t count = self->has_gears ? self->gears.samples_per_second * TICK / 1000 + 1 : SIZE_MAX;
    lookout_look(self->lookout, (size_t)count, time + LOOKING_TIME);
    self->next_look = MAX(time + LOOKING_TIME, now(self) + MILLISECOND / 2);
}

static void act(struct ring_tap *tap)
{
    struct wait_watch *self = (struct wait_watch *)tap;
    mark_overflow(self);
    mark_start_and_stop(self);
    if (!self->lookout)
        return;
    if (self->has_gears && self->is_recording) {
        const size_t gear = gears_choose(&self->gears, now(self));
        counters_shift(self->counters, gear);
        self->highest_gear = MAX(self->highest_gear, gear);
    }
    add_looks(self);
    if (self->surveyed_start != self->last_start && !lookout_has_doubts(self->lookout))
        self->surveyed_start = self->last_start;
    const bool is_busy = !self->has_gears || self->gears.current || lookout_is_busy(self->lookout);
    tap->gap = self->is_recording && is_busy ? TICK : SLOW_TICK;
}

static void start_lookout(struct wait_watch *self, int command)
{
    const struct record_options *options = self->options;
    self->lookout =
        lookout_create((struct lookout_options){self->attr->clockid, self->attr->sample_stack_user,
                                                options->files.window_size || is_switching(&options->files)});
    self->follows_forks = is_system_wide(options) || (self->counters->is_inherited && !options->tids.count);
    id_list pids = {0};
    if (is_system_wide(options))
        tasks_list_processes(&pids);
    else if (samples_command(options))
        array_push(&pids, command);
    meet_threads(self, is_attaching(options) ? &self->counters->processes : &pids);
    array_deinit(&pids);
}

struct wait_watch *wait_watch_create(const struct record_options *options, struct counters *counters,
                                     struct rings *rings, int command)
{
    if (!records_switches(options))
        return NULL;
    const struct plan *plan = counters->plan;
    struct wait_watch *self = allocate(1, sizeof *self);
    self->tap.note = note;
    self->tap.note_overflow = note_overflow;
    self->tap.act = act;
    self->tap.gap = options->off_cpu ? TICK : SLOW_TICK;
    self->options = options;
    self->counters = counters;
    self->attr = &plan->events.items[plan->switch_event].attr;
    self->has_gears = plan->has_gears;
    self->gears.samples_per_second =
        STACKS_PER_SAMPLE * (options->frequency ? MIN(options->frequency, MAX_FREQUENCY) : DEFAULT_FREQUENCY);
    self->gears.window_start = now(self);
    /* Counters start one by one, and until the last has, some threads seem still. */
    if (!samples_command(options) || options->sampling.windows.count)
        counters->stop_time = now(self);
    table_put(&counters->event_of_id, LOOK_ID, plan->switch_event + 1);
    if (options->off_cpu)
        start_lookout(self, command);
    rings->tap = &self->tap;
    return self;
}

void wait_watch_destroy(struct wait_watch *watch)
{
    if (!watch)
        return;
    if (watch->lookout)
        lookout_destroy(watch->lookout);
    buffer_deinit(&watch->record);
    buffer_deinit(&watch->tap.made_up);
    free(watch);
}

bool wait_watch_is_surveying(const struct wait_watch *watch)
{
    if (!watch || !watch->lookout || !watch->counters->is_sampling)
        return false;
    const uint64_t start = watch->counters->start_time;
    return start != watch->surveyed_start && now(watch) - start < SURVEY_TIME;
}

void wait_watch_report(const struct wait_watch *watch, struct warnings *warnings)
{
    if (watch && watch->highest_gear)
        warnings_add(warnings,
                     "threads switched more than %" PRIu64 " times a second, so as few as 1 wait in %" PRIu32
                     " got its own stack; lengths stay exact, and -F raises the limit",
                     watch->gears.samples_per_second, gear_periods[watch->highest_gear]);
    if (watch && watch->refused_looks)
        warnings_add(warnings,
                     "%" PRIu64
                     " waits have no stack, since their threads may not be traced: record as root, "
                     "start the program from the recorder, or set kernel.yama.ptrace_scope=0",
                     watch->refused_looks);
}
