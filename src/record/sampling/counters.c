#include "record/sampling/counters.h"

#include "base/task_ids.h"
#include "record/system/tasks.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_SCANS = 8, /* a process may never stop making threads; those of known threads inherit */
};

struct counter_target {
    int tid;
    bool is_sampled;       /* otherwise only tracked: its process has a sampled thread */
    bool samples_children; /* the threads and processes that it starts */
    bool starts_at_exec;
};

/* Leaves errno set. */
static bool add_counter(struct counters *counters, const struct perf_event_attr *attr, int tid,
                        const struct ring *ring, size_t event)
{
    const int descriptor = event_open(attr, tid, ring->cpu.number);
    if (descriptor < 0)
        return false;
    array_push(&counters->each, (struct counter){descriptor, attr->task});
    uint64_t id;
    /* The second request does not fit the int that musl gives ioctl(). */
    if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) != 0 ||
        syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &id) != 0)
        return false;
    table_put(&counters->event_of_id, id, event + 1);
    return true;
}

static bool open_on_cpu(struct counters *counters, const struct counter_target *target,
                        const struct ring *ring, struct error *error)
{
    const struct plan *plan = counters->plan;
    const size_t sampled = target->is_sampled && ring->cpu.is_sampled ? plan->events.count : 0;
    for (size_t i = 0; i <= sampled; i++) {
        const size_t event = i ? i - 1 : 0;
        struct perf_event_attr attr = i ? plan->events.items[event].attr : plan->tracker;
        attr.inherit = target->tid != EVERY_TASK && (target->samples_children || !i);
        attr.enable_on_exec = target->starts_at_exec;
        attr.disabled = target->starts_at_exec || i;
        if (!add_counter(counters, &attr, target->tid, ring, event))
            return errno == ESRCH || !ring->cpu.is_online ||
                   event_fail(&attr, target->tid, plan->events.items[event].name, error);
    }
    return true;
}

/* A thread that has just ended is no failure. */
static bool open_target(struct counters *counters, struct counter_target target, struct error *error)
{
    array_for_each (ring, &counters->rings->each)
        if (!open_on_cpu(counters, &target, ring, error))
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
        const struct counter_target target = {*tid, is_whole || id_list_has(&options->tids, *tid), is_whole,
                                              false};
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

static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool counters_init(struct counters *counters, const struct record_options *options, const struct plan *plan,
                   const struct rings *rings, int command, struct error *error)
{
    *counters = (struct counters){.plan = plan, .rings = rings};
    allow_many_files();
    if (samples_command(options))
        return open_target(counters, (struct counter_target){command, true, true, true}, error);
    if (is_system_wide(options))
        return open_target(counters, (struct counter_target){.tid = EVERY_TASK, .is_sampled = true}, error);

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
    exit_watch_deinit(&counters->exits);
    array_deinit(&counters->processes);
    table_deinit(&counters->event_of_id);
    table_deinit(&counters->sources);
}

void counters_start(const struct counters *counters)
{
    array_for_each (counter, &counters->each)
        if (!counter->is_tracker)
            ioctl(counter->descriptor, PERF_EVENT_IOC_ENABLE, 0);
}

void counters_stop(const struct counters *counters)
{
    array_for_each (counter, &counters->each)
        if (!counter->is_tracker)
            ioctl(counter->descriptor, PERF_EVENT_IOC_DISABLE, 0);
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
    struct counters_lost lost = {0};
    if (!counters_count_losses(counters))
        return lost;
    array_for_each (counter, &counters->each) {
        struct {
            uint64_t count, lost;
        } reading;
        if (read(counter->descriptor, &reading, sizeof reading) == (ssize_t)sizeof reading)
            *(counter->is_tracker ? &lost.other_records : &lost.samples) += reading.lost;
    }
    return lost;
}
