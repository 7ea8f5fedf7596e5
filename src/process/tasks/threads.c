/* Threads and processes, from their start to their end. */
#include "jit/jit.h"
#include "process/ksymbols.h"
#include "process/mapping_kind.h"
#include "process/tasks/private.h"

#include <inttypes.h>
#include <stdio.h>

struct inner_pid {
    int32_t pid;
    uint64_t time;
    struct inner_pid *next; /* of a later process with the same outer pid */
};

static uint64_t thread_key(int32_t pid, int32_t tid)
{
    return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

struct task_table *task_table_create(struct binary_set *binaries)
{
    struct task_table *tasks = allocate(1, sizeof *tasks);
    tasks->binaries = binaries;
    return tasks;
}

void tasks_destroy_thread(struct task_table *tasks, struct thread *thread)
{
    struct process *process = thread->process;
    free(thread);
    if (--process->thread_count)
        return;
    if (table_get_pointer(&tasks->processes, (uint32_t)process->pid) == process)
        table_remove(&tasks->processes, (uint32_t)process->pid);
    address_space_release(process->space);
    exec_watch_deinit(&process->watch);
    free(process);
}

void task_table_destroy(struct task_table *tasks)
{
    if (!tasks)
        return;
    for (size_t i = 0; i < tasks->threads.capacity; i++)
        if (tasks->threads.slots[i].value)
            tasks_destroy_thread(tasks, (struct thread *)(uintptr_t)tasks->threads.slots[i].value);
    for (size_t i = 0; i < tasks->awaited_inner_pids.capacity; i++) {
        for (struct inner_pid *next = (struct inner_pid *)(uintptr_t)tasks->awaited_inner_pids.slots[i].value;
             next;) {
            struct inner_pid *inner = next;
            next = inner->next;
            free(inner);
        }
    }
    table_deinit(&tasks->threads);
    table_deinit(&tasks->processes);
    table_deinit(&tasks->awaited_inner_pids);
    interner_deinit(&tasks->names);
    address_space_release(tasks->kernel_space);
    free(tasks);
}

static void set_inner_pid(struct process *process, int32_t inner_pid)
{
    process->inner_pid = inner_pid;
    if (process->anonymous)
        jit_note_inner_pid(process->anonymous->jit, inner_pid);
}

/* It takes the place of any earlier process of that pid. */
static struct process *start_process(struct task_table *tasks, int32_t pid)
{
    struct process *process = allocate(1, sizeof *process);
    process->pid = pid;
    tasks->started_since_sweep++;
    table_put_pointer(&tasks->processes, (uint32_t)pid, process);
    struct inner_pid *inner = table_get_pointer(&tasks->awaited_inner_pids, (uint32_t)pid);
    if (inner && inner->time <= tasks->time) {
        process->inner_pid = inner->pid;
        table_remove(&tasks->awaited_inner_pids, (uint32_t)pid);
        if (inner->next)
            table_put_pointer(&tasks->awaited_inner_pids, (uint32_t)pid, inner->next);
        free(inner);
    }
    return process;
}

void task_table_note_inner_pid(struct task_table *tasks, int32_t pid, int32_t inner_pid, uint64_t time)
{
    struct process *process = table_get_pointer(&tasks->processes, (uint32_t)pid);
    if (process && time <= tasks->time) {
        set_inner_pid(process, inner_pid);
        return;
    }
    struct inner_pid *inner = allocate(1, sizeof *inner);
    *inner = (struct inner_pid){inner_pid, time, NULL};
    struct inner_pid *first = table_get_pointer(&tasks->awaited_inner_pids, (uint32_t)pid);
    if (first) {
        inner->next = first->next;
        first->next = inner;
    } else {
        table_put_pointer(&tasks->awaited_inner_pids, (uint32_t)pid, inner);
    }
}

static struct process *find_process(struct task_table *tasks, int32_t pid)
{
    struct process *process = table_get_pointer(&tasks->processes, (uint32_t)pid);
    return process ? process : start_process(tasks, pid);
}

/* It takes the place of any earlier thread of those ids. */
static struct thread *start_thread(struct task_table *tasks, struct process *process, int32_t tid)
{
    struct thread *thread = allocate(1, sizeof *thread);
    thread->process = process;
    thread->execs = process->execs;
    process->thread_count++;
    struct thread *earlier = table_get_pointer(&tasks->threads, thread_key(process->pid, tid));
    if (earlier)
        tasks_destroy_thread(tasks, earlier);
    table_put_pointer(&tasks->threads, thread_key(process->pid, tid), thread);
    return thread;
}

/* `exited` may be null. */
static NEVER_INLINE struct thread *keep_or_start_thread(struct task_table *tasks, struct thread *exited,
                                                        int32_t pid, int32_t tid)
{
    struct process *process = find_process(tasks, pid);
    return exited && exited->process == process ? exited : start_thread(tasks, process, tid);
}

struct thread *tasks_find_thread(struct task_table *tasks, int32_t pid, int32_t tid)
{
    struct thread *thread = table_get_pointer(&tasks->threads, thread_key(pid, tid));
    return LIKELY(thread && !thread->exit_number) ? thread : keep_or_start_thread(tasks, thread, pid, tid);
}

static void apply_fork(struct task_table *tasks, const struct task_record *fork, bool is_synthesized)
{
    const struct thread *parent =
        table_get_pointer(&tasks->threads, thread_key(fork->parent_pid, fork->parent_tid));
    const char *comm = parent && parent->is_named ? parent->comm : NULL;
    struct process *process;
    if (fork->pid == fork->parent_pid || fork->pid != fork->tid) {
        process = find_process(tasks, fork->pid);
    } else {
        const struct process *original = table_get_pointer(&tasks->processes, (uint32_t)fork->parent_pid);
        process = start_process(tasks, fork->pid);
        /* A process that perf found running has its mappings listed, and may be far from its fork. */
        if (original && !is_synthesized)
            tasks_inherit_memory(tasks, process, original);
    }
    struct thread *thread = start_thread(tasks, process, fork->tid);
    thread->comm = comm;
    thread->is_named = comm != NULL;
}

static void apply_comm(struct task_table *tasks, const struct comm_record *comm)
{
    struct thread *thread = tasks_find_thread(tasks, comm->pid, comm->tid);
    thread->comm = intern_string(&tasks->names, comm->name);
    thread->is_named = true;
    thread->exit_number = 0; /* a thread that calls exec takes over the id of its leader, which exits */
    if (comm->is_exec) {
        thread->execs = ++thread->process->execs;
        address_space_release(thread->process->space);
        thread->process->space = NULL;
        thread->process->anonymous = NULL;
        thread->process->program = NULL;
        exec_watch_deinit(&thread->process->watch);
        thread->process->chains = (struct generated_chains){0};
    }
}

static void apply_exit(struct task_table *tasks, const struct task_record *exit)
{
    struct thread *thread = table_get_pointer(&tasks->threads, thread_key(exit->pid, exit->tid));
    if (!thread || thread->exit_number)
        return;
    thread->exit_number = ++tasks->exits;
    uint64_t *slot = &tasks->lingering[tasks->exits % LINGERING_THREADS];
    struct thread *oldest = table_get_pointer(&tasks->threads, *slot);
    if (oldest && oldest->exit_number && oldest->exit_number + LINGERING_THREADS == tasks->exits) {
        table_remove(&tasks->threads, *slot);
        tasks_destroy_thread(tasks, oldest);
    }
    *slot = thread_key(exit->pid, exit->tid);
}

void task_table_apply(struct task_table *tasks, const struct record *record)
{
    struct comm_record comm;
    struct task_record task;
    tasks->time = MAX(tasks->time, record->time);
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        tasks_apply_mmap(tasks, record);
    else if (record->type == PERF_RECORD_COMM && comm_record_decode(record, &comm))
        apply_comm(tasks, &comm);
    else if (record->type == PERF_RECORD_FORK && task_record_decode(record, &task))
        apply_fork(tasks, &task, record->misc & MISC_FORK_SYNTHESIZED);
    else if (record->type == PERF_RECORD_EXIT && task_record_decode(record, &task))
        apply_exit(tasks, &task);
    else if (record->type == PERF_RECORD_LOST)
        tasks->losses++;
    else if (record->type == RECORD_KSYMBOL)
        ksymbol_apply(record, tasks->binaries, &tasks->kernel_space);
}

static NEVER_INLINE void watch_for_lost_exec(struct task_table *tasks, struct process *process,
                                             const struct sample *sample)
{
    exec_watch_catch_up(&process->watch, process->space, tasks->losses);
    exec_watch_examine(&process->watch, process->space, sample, binary_set_target(tasks->binaries)->arch);
    tasks->doubted_samples +=
        process->watch.is_in_doubt && !address_space_find(process->watch.mapped_since, sample->ip);
}

uint64_t task_table_doubted_samples(const struct task_table *tasks)
{
    return tasks->doubted_samples;
}

static const char *stand_in_name(struct task_table *tasks, int32_t tid)
{
    char name[sizeof ":-2147483648"];
    snprintf(name, sizeof name, ":%" PRId32, tid);
    return intern_string(&tasks->names, tid == 0 ? "swapper" : name);
}

const char *task_table_comm(struct task_table *tasks, int32_t pid, int32_t tid)
{
    struct thread *thread = tasks_find_thread(tasks, pid, tid);
    if (!thread->comm)
        thread->comm = stand_in_name(tasks, tid);
    return thread->comm;
}

struct address_space *task_table_space(struct task_table *tasks, int32_t pid)
{
    const struct process *process = table_get_pointer(&tasks->processes, (uint32_t)pid);
    return process ? believed_space(process) : NULL;
}

bool task_table_has_thread(const struct task_table *tasks, int32_t pid, int32_t tid)
{
    return table_get(&tasks->threads, thread_key(pid, tid));
}

void task_table_view(struct task_table *tasks, const struct sample *sample, struct task_view *view)
{
    const int32_t tid = sample->tid;
    struct thread *thread = tasks_find_thread(tasks, sample->pid, tid);
    struct process *process = thread->process;
    if (UNLIKELY(exec_watch_wants_sample(&process->watch) || process->watch.losses != tasks->losses))
        watch_for_lost_exec(tasks, process, sample);
    if (UNLIKELY(process->anonymous != NULL))
        generated_chains_note(&process->chains, believed_space(process), sample);
    if (!thread->comm)
        thread->comm = stand_in_name(tasks, tid);
    if (!tasks->kernel)
        tasks->kernel = binary_set_intern(
            tasks->binaries,
            &(struct binary_identity){.kind = BINARY_KERNEL, .path = KERNEL_PATH, .pid = -1});
    *view = (struct task_view){thread->comm, believed_space(process), tasks->kernel_space, tasks->kernel,
                               process->anonymous && generated_chains_omit_records(&process->chains)};
}
