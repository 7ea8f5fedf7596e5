#include "record/sampling/counters.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/task_ids.h"
#include "perfdata/format.h"
#include "record/system/tasks.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_SCANS = 8, /* a process may never stop making threads; those of known threads inherit */
};

struct counter_target {
    int tid;
    bool is_sampled;       /* otherwise only tracked: its process has a sampled thread */
    bool samples_children; /* the threads and processes that it starts */
    bool is_tracked_from_exec, is_sampled_from_exec;
};

/* Leaves errno set. */
static int add_counter(struct counters *counters, const struct perf_event_attr *attr, int tid,
                       const struct ring *ring, size_t event, int group)
{
    const int descriptor = event_open(attr, tid, ring->cpu.number, group);
    if (descriptor < 0)
        return -1;
    const uint64_t before_lost = attr->read_format & ~(uint64_t)READ_FORMAT_LOST; /* each bit is a word */
    const size_t ring_index = (size_t)(ring - counters->rings->each.items);
    const uint8_t gear = attr->task ? 0 : counters->plan->events.items[event].gear;
    const int output = gear ? counters->rings->for_gears.items[ring_index].descriptor : ring->descriptor;
    array_push(&counters->each,
               (struct counter){.descriptor = descriptor,
                                .ring_index = ring_index,
                                .is_tracker = attr->task,
                                .has_switches = attr->context_switch,
                                .gear = gear,
                                .is_member = group != NO_GROUP,
                                .lost_word = (uint8_t)(1 + __builtin_popcountll(before_lost))});
    uint64_t id;
    /* The second request does not fit the int that musl gives ioctl(). */
    if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, output) != 0 ||
        syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &id) != 0)
        return -1;
    table_put(&counters->event_of_id, id, event + 1);
    return descriptor;
}

static bool set_filter(int descriptor, const struct planned_event *event, struct error *error)
{
    if (!event->filter && !event->excludes_recorder)
        return true;
    char *filter = !event->excludes_recorder ? copy_string(event->filter)
                   : event->filter ? format_string("(%s) && common_pid != %d", event->filter, getpid())
                                   : format_string("common_pid != %d", getpid());
    /* The request holds the size of a pointer, which a 64-bit kernel mends for a 32-bit recorder. */
    const bool is_set = ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, filter) == 0 ||
                        fail_errno(error,
                                   "the kernel refuses the filter '%s' for %s, whose fields are in its "
                                   "format in tracefs",
                                   filter, event->name);
    free(filter);
    return is_set;
}

static bool open_events(struct counters *counters, const struct counter_target *target,
                        const struct ring *ring, struct error *error)
{
    int leader = NO_GROUP;
    array_for_each (event, &counters->plan->events) {
        leader = event->is_member ? leader : NO_GROUP;
        if (!planned_event_runs_on(event, ring->cpu.number))
            continue;
        struct perf_event_attr attr = planned_event_attr(event);
        attr.inherit = target->samples_children && !event->refuses_inheritance;
        attr.disabled = leader == NO_GROUP;
        attr.enable_on_exec = target->is_sampled_from_exec && attr.disabled && event->gear <= 1;
        const int descriptor = add_counter(counters, &attr, target->tid, ring,
                                           (size_t)(event - counters->plan->events.items), leader);
        if (descriptor < 0 && leader != NO_GROUP && errno == EINVAL)
            return fail(error, "%s does not fit into its group: the counters are too few, or of two kinds",
                        event->name);
        if (descriptor < 0)
            return errno == ESRCH || event_fail(&attr, target->tid, event->name, error);
        if (!set_filter(descriptor, event, error))
            return false;
        leader = event->is_member ? leader : descriptor;
    }
    return true;
}

static bool open_on_cpu(struct counters *counters, const struct counter_target *target,
                        const struct ring *ring, struct error *error)
{
    struct perf_event_attr tracker = counters->plan->tracker;
    tracker.inherit = target->tid != EVERY_TASK;
    tracker.disabled = tracker.enable_on_exec = target->is_tracked_from_exec;
    tracker.read_format |= target->tid == EVERY_TASK ? PERF_FORMAT_TOTAL_TIME_ENABLED : 0;
    if (add_counter(counters, &tracker, target->tid, ring, 0, NO_GROUP) < 0)
        return errno == ESRCH ||
               event_fail(&tracker, target->tid, counters->plan->events.items[0].name, error);
    return !target->is_sampled || !ring->cpu.is_sampled || open_events(counters, target, ring, error);
}

/* A thread that has just ended is no failure, nor is a processor that is offline. */
static bool open_target(struct counters *counters, struct counter_target target, struct error *error)
{
    array_for_each (ring, &counters->rings->each)
        if (!open_on_cpu(counters, &target, ring, error) && ring->cpu.is_online)
            return false;
    return true;
}

static bool watch_exit(struct counters *counters, const struct counter_target *target, struct error *error)
{
    const struct planned_cpu *cpu = counters->plan->cpus.items;
    while (!cpu->is_online)
        cpu++;
    if (exit_watch_add(&counters->exits, target->tid, target->samples_children, cpu->number) ||
        errno == ESRCH)
        return true;
    return errno == EPERM ? fail_errno(error, "cannot lock one more page (lower -m, or raise 'ulimit -l')")
                          : event_fail(&counters->plan->tracker, target->tid, "any event", error);
}

static bool attach_to_new_threads(struct counters *counters, const struct record_options *options, int pid,
                                  struct table *known, struct error *error)
{
    bool is_whole = false;
    array_for_each (named, &options->pids)
        is_whole = is_whole || *named == pid || task_process(*named) == pid;
    id_list tids = {0};
    tasks_list_threads(pid, &tids);
    bool is_open = true;
    array_for_each (tid, &tids) {
        if (!is_open || table_get(known, (uint64_t)*tid))
            continue;
        table_put(known, (uint64_t)*tid, true);
        const struct counter_target target = {.tid = *tid,
                                              .is_sampled = is_whole || id_list_has(&options->tids, *tid),
                                              .samples_children = is_whole && counters->is_inherited};
        is_open = open_target(counters, target, error) &&
                  (!target.is_sampled || watch_exit(counters, &target, error));
    }
    array_deinit(&tids);
    return is_open;
}

static bool attach_to_process(struct counters *counters, const struct record_options *options, int pid,
                              struct error *error)
{
    const size_t counters_before = counters->each.count;
    struct table known = {0};
    bool is_open = true;
    for (int scan = 0; is_open && scan < MAX_SCANS; scan++) {
        const size_t known_before = known.count;
        is_open = attach_to_new_threads(counters, options, pid, &known, error);
        if (known.count == known_before)
            break;
        counters->may_overlap |= scan > 0;
    }
    table_deinit(&known);
    return is_open && (counters->each.count > counters_before || fail(error, "process %d has ended", pid));
}

static bool find_processes(struct counters *counters, const id_list *ids, const char *noun,
                           struct error *error)
{
    array_for_each (id, ids) {
        const int pid = task_process(*id);
        if (!pid)
            return fail(error, "there is no %s %d", noun, *id);
        if (!id_list_has(&counters->processes, pid))
            array_push(&counters->processes, pid);
    }
    return true;
}

static const struct counter_target whole_machine = {.tid = EVERY_TASK, .is_sampled = true};

bool counters_init(struct counters *counters, const struct record_options *options, const struct plan *plan,
                   const struct rings *rings, int command, struct error *error)
{
    *counters = (struct counters){.plan = plan,
                                  .rings = rings,
                                  .is_inherited = !options->sampling.no_inherit &&
                                                  (samples_command(options) || options->pids.count)};
    array_for_each (event, &plan->events)
        if (event->is_read && !counters->groups)
            counters->groups = allocate(1, sizeof *counters->groups);
    if (samples_command(options))
        return open_target(counters,
                           (struct counter_target){.tid = command,
                                                   .is_sampled = true,
                                                   .samples_children = counters->is_inherited,
                                                   .is_tracked_from_exec = true,
                                                   .is_sampled_from_exec = !options->sampling.windows.count},
                           error);
    if (is_system_wide(options))
        return open_target(counters, whole_machine, error);

    if (!find_processes(counters, &options->pids, "process", error) ||
        !find_processes(counters, &options->tids, "thread", error))
        return false;
    array_for_each (pid, &counters->processes)
        if (!attach_to_process(counters, options, *pid, error))
            return false;
    return true;
}

void counters_deinit(struct counters *counters)
{
    array_for_each (counter, &counters->each)
        close(counter->descriptor);
    array_deinit(&counters->each);
    if (counters->groups)
        group_reader_deinit(counters->groups);
    free(counters->groups);
    exit_watch_deinit(&counters->exits);
    array_deinit(&counters->processes);
    table_deinit(&counters->event_of_id);
    table_deinit(&counters->sources);
}

static void set_running(const struct counter *counter, bool is_running)
{
    ioctl(counter->descriptor, is_running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void set_sampling(struct counters *counters, bool is_sampling)
{
    counters->is_sampling = is_sampling;
    array_for_each (counter, &counters->each)
        if (!counter->is_tracker && !counter->is_member)
            set_running(counter, is_sampling && (!counter->gear || counter->gear == counters->gear + 1));
}

void counters_start(struct counters *counters)
{
    set_sampling(counters, true);
    counters->start_time = clock_nanoseconds(counters->plan->tracker.clockid);
}

void counters_stop(struct counters *counters)
{
    counters->stop_time = clock_nanoseconds(counters->plan->tracker.clockid);
    set_sampling(counters, false);
}

void counters_shift(struct counters *counters, size_t gear)
{
    const size_t earlier = atomic_exchange(&counters->gear, gear);
    if (gear == earlier)
        return;
    array_for_each (counter, &counters->each)
        if (counter->gear == gear + 1 || counter->gear == earlier + 1)
            set_running(counter, counter->gear == gear + 1);
}

/* Zero if it cannot be read. */
static uint64_t read_word(const struct counter *counter, size_t index)
{
    uint64_t words[1 + 3 * MAX_EVENTS]; /* a group's are read whole or not at all */
    const ssize_t size = read(counter->descriptor, words, sizeof words);
    return size > (ssize_t)(index * sizeof *words) ? words[index] : 0;
}

static void add_losses(const struct counters *counters, const struct counter *counter,
                       struct counters_lost *lost)
{
    if (counters_count_losses(counters) && !counter->gear)
        *(counter->is_tracker || counter->has_switches ? &lost->other_records : &lost->samples) +=
            read_word(counter, counter->lost_word);
}

bool counters_tracked_time(const struct counters *counters, size_t ring_index, uint64_t *time)
{
    array_for_each (counter, &counters->each) {
        if (counter->is_tracker && counter->ring_index == ring_index) {
            *time = read_word(counter, 1);
            return true;
        }
    }
    return false;
}

static void close_on_cpu(struct counters *counters, size_t ring_index)
{
    size_t kept = 0;
    array_for_each (counter, &counters->each) {
        if (counter->ring_index != ring_index) {
            counters->each.items[kept++] = *counter;
        } else {
            add_losses(counters, counter, &counters->lost_by_closed);
            close(counter->descriptor);
        }
    }
    counters->each.count = kept;
}

bool counters_reopen(struct counters *counters, size_t ring_index)
{
    struct error ignored;
    close_on_cpu(counters, ring_index);
    const bool is_open =
        open_on_cpu(counters, &whole_machine, &counters->rings->each.items[ring_index], &ignored);
    if (is_open)
        set_sampling(counters, counters->is_sampling);
    else
        close_on_cpu(counters, ring_index);
    return is_open;
}

struct delivery {
    const struct counters *counters;
    record_handler *handler;
    void *context;
    bool has_left_some;
};

static bool deliver(void *context, size_t ring_index, struct span record)
{
    struct delivery *delivery = context;
    const struct counters *counters = delivery->counters;
    struct cursor cursor = cursor_over(record, false);
    const uint32_t type = cursor_u32(&cursor);
    cursor_seek(&cursor, RECORD_HEADER_SIZE);
    const uint64_t id = cursor_u64(&cursor);
    const struct planned_event *event =
        type == PERF_RECORD_SAMPLE ? &counters->plan->events.items[counters_event(counters, id)] : NULL;
    const bool is_taken = event && event->is_read
                              ? group_reader_expand(counters->groups, &event->attr,
                                                    counters->is_inherited && !event->refuses_inheritance,
                                                    ring_index, record, delivery->handler, delivery->context)
                              : delivery->handler(delivery->context, ring_index, record);
    if (is_taken && type == PERF_RECORD_EXIT)
        group_reader_note_exit(counters->groups, cursor_u32(&cursor));
    delivery->has_left_some |= !is_taken;
    return is_taken;
}

bool counters_drain(const struct counters *counters, struct rings *rings, record_handler *handler,
                    void *context)
{
    if (!counters->groups)
        return rings_drain(rings, handler, context);
    struct delivery delivery = {counters, handler, context, false};
    const bool had_records = rings_drain(rings, deliver, &delivery);
    if (!delivery.has_left_some)
        group_reader_end_round(counters->groups);
    return had_records;
}

int counters_watch(struct counters *counters)
{
    return exit_watch_next(&counters->exits);
}

static uint64_t source_key(uint32_t tid, size_t ring_index, size_t event)
{
    return (uint64_t)tid << 32 | (ring_index * MAX_EVENTS + event);
}

size_t counters_event(const struct counters *counters, uint64_t id)
{
    return (size_t)MAX(table_get(&counters->event_of_id, id), 1) - 1;
}

bool counters_claim(struct counters *counters, uint64_t id, uint32_t tid, size_t ring_index, size_t event)
{
    if (!counters->may_overlap)
        return true;
    const uint64_t key = source_key(tid, ring_index, event);
    const uint64_t source = table_get(&counters->sources, key);
    if (!source)
        table_put(&counters->sources, key, id);
    return !source || source == id;
}

void counters_forget(struct counters *counters, uint32_t tid)
{
    for (size_t ring = 0; counters->sources.count && ring < counters->rings->each.count; ring++)
        for (size_t event = 0; event < counters->plan->events.count; event++)
            table_remove(&counters->sources, source_key(tid, ring, event));
}

bool counters_count_losses(const struct counters *counters)
{
    return counters->plan->tracker.read_format;
}

struct counters_lost counters_lost(const struct counters *counters)
{
    struct counters_lost lost = counters->lost_by_closed;
    array_for_each (counter, &counters->each)
        add_losses(counters, counter, &lost);
    return lost;
}
