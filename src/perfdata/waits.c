#include "perfdata/waits.h"

#include "perfdata/events.h"

enum {
    BPF_CHAIN_LIMIT = 32,
};

static const uint64_t first_time_of_sums = UINT64_C(0xffffffff) << 32;

/* With or without modifiers and terms. */
static bool is_named(const struct event *event, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(event->name, name, length) == 0 && strchr(":/", event->name[length]);
}

static enum wait_role role_of(const struct event *event)
{
    if (event->type == PERF_TYPE_TRACEPOINT)
        return is_named(event, "sched:sched_switch") ? WAIT_ROLE_SWITCH : WAIT_ROLE_NONE;
    if (event->type != PERF_TYPE_SOFTWARE)
        return WAIT_ROLE_NONE;
    if (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        return WAIT_ROLE_SWITCH;
    if (event->config == PERF_COUNT_SW_DUMMY && is_named(event, LOOK_EVENT_NAME))
        return WAIT_ROLE_LOOK;
    return event->config == PERF_COUNT_SW_BPF_OUTPUT && is_named(event, "offcpu-time") ? WAIT_ROLE_WHOLE
                                                                                       : WAIT_ROLE_NONE;
}

void waits_mark_events(struct recording *recording)
{
    array_for_each (each, &recording->events) {
        struct event *event = *each;
        event->wait_role = role_of(event);
        if (event->wait_role != WAIT_ROLE_WHOLE)
            continue;
        event->max_chain_length = BPF_CHAIN_LIMIT;
        /* perf leaves the settings of --call-graph dwarf on this event, whose chains come from BPF. */
        if (event_has_raw_chains(event) ||
            (event->user_stack_size && !(event->sample_type & PERF_SAMPLE_RAW)))
            event->excludes_user_chain = false;
    }
}

bool recording_has_switch_records(const struct recording *recording)
{
    array_for_each (event, &recording->events)
        if (event_has_flag(recording, *event, FLAG_CONTEXT_SWITCH))
            return true;
    return false;
}

bool recording_has_wait_role(const struct recording *recording, enum wait_role role)
{
    array_for_each (event, &recording->events)
        if (role_of(*event) == role)
            return true;
    return false;
}

bool recording_has_waits(const struct recording *recording)
{
    return recording_has_switch_records(recording) || recording_has_wait_role(recording, WAIT_ROLE_WHOLE);
}

bool off_cpu_sample_unpack(struct sample *sample)
{
    if (!event_has_raw_chains(sample->event))
        return true;
    struct cursor raw = cursor_over(sample->raw, sample->swap);
    sample->pid = (int32_t)cursor_u32(&raw);
    sample->tid = (int32_t)cursor_u32(&raw);
    sample->period = cursor_u64(&raw);
    sample->chain = cursor_take_array(&raw, cursor_u64(&raw), sizeof(uint64_t));
    sample->ip = 0;
    for (struct cursor chain = cursor_over(sample->chain, sample->swap);
         !sample->ip && cursor_left(&chain);) {
        const uint64_t entry = cursor_u64(&chain);
        sample->ip = entry < (uint64_t)PERF_CONTEXT_MAX ? entry : 0;
    }
    sample->misc = PERF_RECORD_MISC_USER;
    return !raw.failed;
}

bool off_cpu_sample_is_sum(const struct sample *sample)
{
    return !sample->time || sample->time >= first_time_of_sums;
}

bool is_switch_mark(struct cursor fields)
{
    cursor_skip(&fields, sizeof(uint64_t)); /* the time */
    return cursor_u64(&fields) == SWITCH_MARK_ID && !fields.failed;
}

static bool decode_task(const struct record *record, struct thread_change *change)
{
    struct task_record task;
    if (!task_record_decode(record, &task))
        return false;
    change->kind = record->type == PERF_RECORD_FORK ? THREAD_STARTS : THREAD_EXITS;
    change->pid = task.pid;
    change->tid = task.tid;
    return true;
}

static bool decode_name(const struct record *record, struct thread_change *change)
{
    struct comm_record comm;
    if (!comm_record_decode(record, &comm))
        return false;
    change->kind = comm.is_exec ? THREAD_EXECUTES : THREAD_IS_NAMED;
    change->pid = comm.pid;
    change->tid = comm.tid;
    return true;
}

static bool decode_mark(const struct record *record, struct thread_change *change)
{
    struct cursor fields = record_body(record);
    cursor_skip(&fields, 2 * sizeof(uint64_t));
    const uint64_t cause = cursor_u64(&fields);
    if (record->type == PERF_RECORD_THROTTLE)
        change->kind = cause == MARK_BY_OVERFLOW ? THREAD_CHANGES_BEING_LOST : THREAD_CHANGES_NOT_RECORDED;
    else if (cause == MARK_OF_RUNNABLE || cause == MARK_OF_STARVED)
        change->kind = cause == MARK_OF_RUNNABLE ? THREAD_IS_RUNNABLE : THREAD_IS_STARVED;
    else
        change->kind = THREAD_CHANGES_RECORDED;
    return is_switch_mark(record_body(record));
}

bool thread_change_decode(const struct recording *recording, const struct record *record,
                          struct thread_change *change)
{
    if (!record->time)
        return false;
    const struct record_origin origin = record_origin(recording, record);
    *change = (struct thread_change){THREAD_CHANGES_LOST, origin.pid, origin.tid, origin.cpu, record->time};
    switch (record->type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        change->kind = !(record->misc & MISC_SWITCH_OUT)      ? THREAD_RESUMES
                       : record->misc & MISC_SWITCH_PREEMPTED ? THREAD_IS_PREEMPTED
                                                              : THREAD_BLOCKS;
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return decode_task(record, change);
    case PERF_RECORD_COMM:
        return decode_name(record, change);
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        return decode_mark(record, change);
    default:
        return record->type == PERF_RECORD_LOST;
    }
}
