#include "resolve/waits/schedule.h"

/* In nanoseconds. */
enum {
    HOLD_TIME = 500000000, /* recorders drain their buffers more often than this */
    ECHO_TIME = 20000,     /* a thread that has two sets of counters reports each switch twice */
    REPORT_TIME = 1000000, /* between a record, and the report of a loss that it brings along */
};

enum {
    MAX_HELD_INTERVALS = 1 << 20,
};

enum knowledge {
    UNMET,    /* if nothing was lost, it has been as it is since the recording began */
    FOLLOWED, /* `open` is true */
    UNBORN,   /* likewise, but it has not run yet, and may be one whose switches are not recorded */
    MISSED,   /* since `open.start` */
    ENDED,
};

struct thread {
    struct interval open;
    enum knowledge knowledge;
    bool is_listed;
    bool was_seen_running; /* during the open wait */
    bool was_runnable;     /* while nothing else was known of it */

    /* A switch is sampled just before the record that tells whether the thread blocks. */
    bool has_leaving_stack;
    struct unwound leaving;
    ARRAY(struct frame) leaving_frames;
};

typedef ARRAY(struct thread *) thread_list;

struct schedule {
    struct held_stacks *stacks;
    struct table by_tid;
    thread_list threads, followed; /* the second holds at least all whose `open` is true */
    struct arena arena;

    ARRAY(struct interval) held;
    size_t first_held;

    uint64_t first_time, time;
    struct table time_by_cpu, earlier_time_by_cpu; /* of the last switch there, and of the one before */
    uint32_t odds;                                 /* as the last sample of a switch had them */
    bool has_lost, is_paused;
    uint64_t lost_time;
};

struct schedule *schedule_create(struct held_stacks *stacks)
{
    struct schedule *schedule = allocate(1, sizeof *schedule);
    schedule->stacks = stacks;
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    array_for_each (thread, &schedule->threads)
        array_deinit(&(*thread)->leaving_frames);
    array_deinit(&schedule->threads);
    array_deinit(&schedule->followed);
    array_deinit(&schedule->held);
    table_deinit(&schedule->by_tid);
    table_deinit(&schedule->time_by_cpu);
    table_deinit(&schedule->earlier_time_by_cpu);
    arena_deinit(&schedule->arena);
    free(schedule);
}

static struct thread *find_thread(struct schedule *schedule, int32_t pid, int32_t tid, const char *comm)
{
    struct thread *thread = table_get_pointer(&schedule->by_tid, (uint32_t)tid);
    if (!thread) {
        thread = arena_allocate(&schedule->arena, sizeof *thread);
        *thread = (struct thread){.open = {.tid = tid, .cpu = -1}};
        table_put_pointer(&schedule->by_tid, (uint32_t)tid, thread);
        array_push(&schedule->threads, thread);
    }
    thread->open.pid = pid;
    thread->open.comm = comm;
    return thread;
}

static void advance(struct schedule *schedule, uint64_t time)
{
    schedule->time = MAX(schedule->time, time);
    if (!schedule->first_time)
        schedule->first_time = time;
}

static void count_as_lost(struct schedule *schedule, uint64_t start, uint64_t end)
{
    if (__builtin_add_overflow(schedule->lost_time, end - MIN(start, end), &schedule->lost_time))
        schedule->lost_time = UINT64_MAX;
}

static void begin(struct schedule *schedule, struct thread *thread, enum thread_state state, uint64_t time)
{
    if (thread->knowledge == MISSED)
        count_as_lost(schedule, thread->open.start, time);
    thread->knowledge = FOLLOWED;
    thread->open.start = time;
    thread->open.state = (uint8_t)state;
    thread->open.stack = NULL;
    thread->open.odds = 0;
    thread->open.was_looked_at = thread->was_seen_running = thread->was_runnable = false;
    if (!thread->is_listed)
        array_push(&schedule->followed, thread);
    thread->is_listed = true;
}

static void close_interval(struct schedule *schedule, struct thread *thread)
{
    thread->open.end = schedule->time;
    if (thread->open.end > thread->open.start || thread->open.stack)
        array_push(&schedule->held, thread->open);
}

static bool is_followed(const struct thread *thread)
{
    return thread->knowledge == FOLLOWED || thread->knowledge == UNBORN;
}

/* There is evidence that the thread is in this state now. It stands unless more is known. */
static void find_in_state(struct schedule *schedule, struct thread *thread, enum thread_state state)
{
    if (thread->knowledge == UNMET || thread->knowledge == MISSED)
        begin(schedule, thread, state,
              thread->knowledge == UNMET && !schedule->has_lost ? schedule->first_time : schedule->time);
}

static void note_switch(struct schedule *schedule, struct thread *thread, enum thread_state state,
                        int32_t cpu)
{
    const bool resumes = state == THREAD_RUNNING;
    const enum thread_state earlier_wait = thread->was_runnable ? THREAD_PREEMPTED : THREAD_BLOCKED;
    find_in_state(schedule, thread, resumes ? earlier_wait : THREAD_RUNNING);
    if (thread->knowledge == ENDED)
        return;
    if (resumes != (thread->open.state == THREAD_RUNNING))
        close_interval(schedule, thread);
    else if (schedule->time - thread->open.start < ECHO_TIME)
        return;
    else
        count_as_lost(schedule, thread->open.start, schedule->time);

    begin(schedule, thread, state, schedule->time);
    thread->open.cpu = cpu;
    thread->open.odds = resumes ? 0 : schedule->odds;
    if (!resumes && thread->has_leaving_stack)
        thread->open.stack = held_stacks_add(schedule->stacks, &thread->leaving, thread->open.pid, state);
    thread->has_leaving_stack = false;
}

static void end_thread(struct schedule *schedule, struct thread *thread)
{
    if (thread->knowledge == FOLLOWED)
        close_interval(schedule, thread);
    else if (thread->knowledge == MISSED)
        count_as_lost(schedule, thread->open.start, schedule->time);
    thread->knowledge = ENDED;
    thread->has_leaving_stack = false;
    array_deinit(&thread->leaving_frames);
}

/* A thread that calls exec takes over the id of its leader, which exits. Its own id gets no such record. */
static void note_exec(struct schedule *schedule, struct thread *thread)
{
    if (thread->knowledge != ENDED)
        return;
    array_for_each (other, &schedule->followed)
        if ((*other)->open.pid == thread->open.pid)
            end_thread(schedule, *other);
    begin(schedule, thread, THREAD_RUNNING, schedule->time);
}

/* The kernel reports a loss with the first record that fits again, but that record's time is the earlier. */
static uint64_t last_switch_before(const struct schedule *schedule, const struct thread_change *loss)
{
    const uint64_t last = table_get(&schedule->time_by_cpu, (uint32_t)loss->cpu);
    const uint64_t earlier = table_get(&schedule->earlier_time_by_cpu, (uint32_t)loss->cpu);
    return loss->time - MIN(last, loss->time) < REPORT_TIME ? earlier : last;
}

/* The last time up to which no record can be missing. */
static uint64_t start_of_loss(const struct schedule *schedule, const struct thread_change *loss)
{
    const uint64_t by_cpu = loss->cpu >= 0 ? last_switch_before(schedule, loss) : 0;
    if (by_cpu && loss->tid > 0) /* recorders make up the last report, for no thread and processor */
        return by_cpu;
    const uint64_t guess = MIN(schedule->time, loss->time - MIN(loss->time, (uint64_t)HOLD_TIME));
    return by_cpu ? MIN(by_cpu, guess) : guess;
}

static void cut_held(struct schedule *schedule, uint64_t time)
{
    size_t kept = schedule->held.count;
    while (kept > schedule->first_held && schedule->held.items[kept - 1].end > time)
        kept--;
    for (size_t i = kept; i < schedule->held.count; i++) {
        struct interval interval = schedule->held.items[i];
        count_as_lost(schedule, MAX(interval.start, time), interval.end);
        interval.end = time;
        if (interval.start < time)
            schedule->held.items[kept++] = interval;
    }
    schedule->held.count = kept;
}

static void cease_to_follow(struct schedule *schedule, enum knowledge knowledge)
{
    array_for_each (each, &schedule->followed) {
        struct thread *thread = *each;
        if (thread->knowledge == FOLLOWED)
            close_interval(schedule, thread);
        if (is_followed(thread)) {
            thread->knowledge = knowledge;
            thread->open.start = schedule->time;
        }
        thread->is_listed = thread->has_leaving_stack = false;
    }
    schedule->followed.count = 0;
}

static void note_loss(struct schedule *schedule, const struct thread_change *loss)
{
    const uint64_t start = start_of_loss(schedule, loss);
    if (!schedule->is_paused)
        advance(schedule, loss->time);
    cease_to_follow(schedule, MISSED);
    cut_held(schedule, start);
    schedule->has_lost |= !schedule->is_paused;
}

static void note_mark(struct schedule *schedule, const struct thread_change *mark)
{
    advance(schedule, mark->time);
    schedule->is_paused = mark->kind != THREAD_CHANGES_RECORDED;
    if (!schedule->is_paused)
        return;
    schedule->has_lost = mark->kind == THREAD_CHANGES_BEING_LOST;
    cease_to_follow(schedule, schedule->has_lost ? MISSED : UNMET);
    if (!schedule->has_lost)
        schedule->first_time = 0;
}

void schedule_note_change(struct schedule *schedule, const struct thread_change *change, const char *comm)
{
    if (change->kind == THREAD_CHANGES_LOST)
        note_loss(schedule, change);
    else if (change->kind > THREAD_CHANGES_LOST)
        note_mark(schedule, change);
    if (change->kind >= THREAD_CHANGES_LOST || schedule->is_paused)
        return;
    /* A recorder may hear of threads before it records their switches. */
    const bool is_switch = change->kind <= THREAD_RESUMES;
    if (!schedule->first_time && !is_switch)
        return;
    advance(schedule, change->time);
    if (is_switch && change->cpu >= 0) {
        const uint32_t cpu = (uint32_t)change->cpu;
        table_put(&schedule->earlier_time_by_cpu, cpu, table_get(&schedule->time_by_cpu, cpu));
        table_put(&schedule->time_by_cpu, cpu, schedule->time);
    }
    if (change->tid <= 0) /* an idle processor, or a thread that has given up its id */
        return;

    struct thread *thread = find_thread(schedule, change->pid, change->tid, comm);
    switch (change->kind) {
    case THREAD_BLOCKS:
        note_switch(schedule, thread, THREAD_BLOCKED, change->cpu);
        break;
    case THREAD_IS_PREEMPTED:
        note_switch(schedule, thread, THREAD_PREEMPTED, change->cpu);
        break;
    case THREAD_RESUMES:
        note_switch(schedule, thread, THREAD_RUNNING, change->cpu);
        break;
    case THREAD_STARTS:
        thread->knowledge = UNMET;
        begin(schedule, thread, THREAD_PREEMPTED, schedule->time);
        thread->knowledge = UNBORN;
        break;
    case THREAD_IS_RUNNABLE:
        thread->was_runnable = !is_followed(thread);
        break;
    case THREAD_IS_STARVED:
        find_in_state(schedule, thread, THREAD_PREEMPTED);
        break;
    case THREAD_EXITS:
        end_thread(schedule, thread);
        break;
    case THREAD_EXECUTES:
        note_exec(schedule, thread);
        break;
    default:
        break;
    }
}

static void note_leaving(struct thread *thread, const struct unwound *unwound)
{
    array_reserve(&thread->leaving_frames, unwound->count);
    for (size_t i = 0; i < unwound->count; i++)
        thread->leaving_frames.items[i] = unwound->frames[i];
    thread->leaving = *unwound;
    thread->leaving.frames = thread->leaving_frames.items;
    thread->has_leaving_stack = true;
}

/* A look without an address says only that the thread is blocked. */
static void note_look(struct schedule *schedule, struct thread *thread, const struct resolved_sample *look)
{
    find_in_state(schedule, thread, THREAD_BLOCKED);
    if (thread->knowledge != FOLLOWED || thread->open.state == THREAD_RUNNING || thread->open.stack ||
        !look->sample->ip)
        return;
    thread->open.stack =
        held_stacks_add(schedule->stacks, look->unwound, thread->open.pid, thread->open.state);
    thread->open.was_looked_at = true;
}

/* An NMI can take a sample between a switch and its record, so it takes two to show that a record is missing.
 */
static void note_running(struct schedule *schedule, struct thread *thread,
                         const struct resolved_sample *sample)
{
    find_in_state(schedule, thread, THREAD_RUNNING);
    if (thread->knowledge != FOLLOWED)
        return;
    if (thread->open.state != THREAD_RUNNING) {
        if (!thread->was_seen_running) {
            thread->was_seen_running = schedule->time - thread->open.start >= ECHO_TIME;
            return;
        }
        count_as_lost(schedule, thread->open.start, schedule->time);
        begin(schedule, thread, THREAD_RUNNING, schedule->time);
    }
    thread->open.stack = held_stacks_add(schedule->stacks, sample->unwound, thread->open.pid, THREAD_RUNNING);
    thread->open.cpu = sample->sample->cpu;
    close_interval(schedule, thread);
    begin(schedule, thread, THREAD_RUNNING, schedule->time);
}

void schedule_note_sample(struct schedule *schedule, const struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    if (!sample->time || sample->tid <= 0 || schedule->is_paused)
        return;
    advance(schedule, sample->time);
    struct thread *thread = find_thread(schedule, sample->pid, sample->tid, resolved->task->comm);
    if (sample->event->wait_role == WAIT_ROLE_LOOK) {
        note_look(schedule, thread, resolved);
    } else if (sample->event->wait_role == WAIT_ROLE_SWITCH) {
        schedule->odds = sample->period > 1 ? (uint32_t)MIN(sample->period, UINT32_MAX) : 0;
        find_in_state(schedule, thread, THREAD_RUNNING);
        if (thread->knowledge == FOLLOWED)
            note_leaving(thread, resolved->unwound);
    } else {
        note_running(schedule, thread, resolved);
    }
}

void schedule_finish(struct schedule *schedule)
{
    array_for_each (thread, &schedule->threads)
        end_thread(schedule, *thread);
}

bool schedule_take(struct schedule *schedule, bool hurries, struct interval *interval)
{
    const size_t count = schedule->held.count - schedule->first_held;
    if (!count || (!hurries && count < MAX_HELD_INTERVALS &&
                   schedule->time - schedule->held.items[schedule->first_held].end < HOLD_TIME))
        return false;
    *interval = schedule->held.items[schedule->first_held++];
    if (schedule->first_held >= count) {
        memmove(schedule->held.items, schedule->held.items + schedule->first_held,
                (count - 1) * sizeof *interval);
        schedule->held.count = count - 1;
        schedule->first_held = 0;
    }
    return true;
}

uint64_t schedule_lost_time(const struct schedule *schedule)
{
    return schedule->lost_time;
}
