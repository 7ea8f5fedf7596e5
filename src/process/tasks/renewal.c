/* The two ways to forget what has ended: a copy into other binaries, and a sweep of those that there are. */
#include "jit/jit.h"
#include "process/tasks/private.h"

enum {
    /* Each sweep costs its user the symbols that it has loaded. */
    PROCESSES_PER_SWEEP = 8192,
    BINARIES_PER_SWEEP = 1024,
    MAX_COPIED_ANCESTORS = 16, /* whose generated code a process may have inherited */
};

static struct binary *copy_binary(struct task_table *tasks, const struct binary *binary, unsigned ancestors)
{
    if (!binary)
        return NULL;
    struct binary_identity identity = binary->recorded;
    identity.first_mapped = NULL;
    identity.parent = ancestors ? copy_binary(tasks, identity.parent, ancestors - 1) : NULL;
    struct binary *copy = binary_set_intern(tasks->binaries, &identity);
    if (binary->jit)
        jit_inherit(copy->jit, binary->jit);
    return copy;
}

static void copy_memory(struct task_table *tasks, struct process *process, const struct process *original)
{
    const struct address_space *space = believed_space(original);
    process->inner_pid = original->inner_pid;
    process->chains = original->chains;
    process->anonymous = copy_binary(tasks, original->anonymous, MAX_COPIED_ANCESTORS);
    process->program = copy_binary(tasks, original->program, 0);
    for (const struct mapping *next = address_space_next(space, 0); next;
         next = address_space_next(space, next->end)) {
        struct mapping mapping = *next;
        mapping.binary = copy_binary(tasks, next->binary, MAX_COPIED_ANCESTORS);
        tasks_add_mapping(tasks, process, &mapping);
    }
}

static void copy_kernel(struct task_table *tasks, const struct task_table *original)
{
    tasks->kernel = copy_binary(tasks, original->kernel, 0);
    for (const struct mapping *next = address_space_next(original->kernel_space, 0); next;
         next = address_space_next(original->kernel_space, next->end)) {
        struct mapping mapping = *next;
        mapping.binary = copy_binary(tasks, next->binary, 0);
        address_space_map(&tasks->kernel_space, &mapping);
    }
}

struct task_table *task_table_copy(const struct task_table *tasks, struct binary_set *binaries)
{
    struct task_table *copy = task_table_create(binaries);
    copy->time = tasks->time;
    copy->generations = tasks->generations;
    copy_kernel(copy, tasks);
    for (size_t i = 0; i < tasks->threads.capacity; i++) {
        const struct thread *original = (const struct thread *)(uintptr_t)tasks->threads.slots[i].value;
        if (!original || original->exit_number ||
            original->process != table_get_pointer(&tasks->processes, (uint32_t)original->process->pid))
            continue;
        struct thread *thread =
            tasks_find_thread(copy, original->process->pid, (int32_t)tasks->threads.slots[i].key);
        thread->is_named = original->is_named;
        thread->comm = original->is_named ? intern_string(&copy->names, original->comm) : NULL;
        if (thread->process->thread_count == 1)
            copy_memory(copy, thread->process, original->process);
    }
    copy->started_since_sweep = 0;
    copy->binaries_after_sweep = binary_set_count(binaries);
    return copy;
}

bool task_table_is_crowded(const struct task_table *tasks)
{
    return tasks->started_since_sweep > PROCESSES_PER_SWEEP ||
           binary_set_count(tasks->binaries) > tasks->binaries_after_sweep * 3 / 2 + BINARIES_PER_SWEEP;
}

/* No record ends the old id of a thread that called exec, nor the id -1 that a dying thread's last samples
 * have. Others' records were lost, which shows once their pid is used again. */
static bool has_ended_unrecorded(const struct task_table *tasks, const struct table_slot *slot)
{
    const struct thread *thread = (const struct thread *)(uintptr_t)slot->value;
    return !thread->exit_number &&
           ((int32_t)slot->key == -1 || thread->execs != thread->process->execs ||
            thread->process != table_get_pointer(&tasks->processes, (uint32_t)thread->process->pid));
}

static void want_mapped(const struct address_space *space, struct table *seen)
{
    if (!space || table_get(seen, address_space_version(space)))
        return;
    table_put(seen, address_space_version(space), true);
    binary_want(address_space_owner(space));
    for (const struct mapping *next = address_space_next(space, 0); next;
         next = address_space_next(space, next->end))
        binary_want(next->binary);
}

static void want_binaries_of(const struct process *process, struct table *seen)
{
    binary_want(process->anonymous);
    binary_want(process->program);
    want_mapped(process->space, seen);
    want_mapped(process->watch.mapped_before, seen);
    want_mapped(process->watch.mapped_since, seen);
}

void task_table_sweep(struct task_table *tasks)
{
    struct table threads = {0}, seen = {0};
    struct interner names = {0};
    for (size_t i = 0; i < tasks->threads.capacity; i++) {
        const struct table_slot *slot = &tasks->threads.slots[i];
        struct thread *thread = (struct thread *)(uintptr_t)slot->value;
        if (thread && has_ended_unrecorded(tasks, slot)) {
            tasks_destroy_thread(tasks, thread);
        } else if (thread) {
            table_put_pointer(&threads, slot->key, thread);
            thread->comm = thread->comm ? intern_string(&names, thread->comm) : NULL;
            want_binaries_of(thread->process, &seen);
        }
    }
    want_mapped(tasks->kernel_space, &seen);
    binary_want(tasks->kernel);
    binary_want(tasks->data);
    binary_set_sweep(tasks->binaries);
    table_deinit(&seen);
    table_deinit(&tasks->threads);
    interner_deinit(&tasks->names);
    tasks->threads = threads;
    tasks->names = names;
    tasks->started_since_sweep = 0;
    tasks->binaries_after_sweep = binary_set_count(tasks->binaries);
}
