#include "process/task_table.h"

#include "base/intern.h"
#include "base/table.h"
#include "jit/jit.h"
#include "process/generated_chains.h"
#include "process/ksymbols.h"
#include "process/lost_exec.h"
#include "process/mapping_kind.h"
#include "process/remapped_text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    /* The kernel reports a thread's exit before the thread has stopped running, so its state must linger. */
    LINGERING_THREADS = 1024,
    /* Each sweep costs its user the symbols that it has loaded. */
    PROCESSES_PER_SWEEP = 8192,
    BINARIES_PER_SWEEP = 1024,
    MAX_COPIED_ANCESTORS = 16, /* whose generated code a process may have inherited */
};

struct process {
    int32_t pid, inner_pid;
    size_t thread_count;
    uint64_t execs;
    struct address_space *space;
    struct binary *anonymous; /* made on first need */
    struct binary *program;   /* the first file whose code it mapped */
    struct exec_watch watch;
    struct generated_chains chains;
};

struct thread {
    struct process *process;
    const char *comm;     /* null until it is known or asked for */
    bool is_named;        /* by a record */
    uint64_t exit_number; /* zero while it lives */
    uint64_t execs;       /* its process's, when it started or called exec itself */
};

struct inner_pid {
    int32_t pid;
    uint64_t time;
    struct inner_pid *next; /* of a later process with the same outer pid */
};

struct task_table {
    struct binary_set *binaries;
    struct table processes, threads, awaited_inner_pids;
    struct interner names;
    uint64_t lingering[LINGERING_THREADS]; /* thread keys, by exit number */
    uint64_t exits, generations, time, losses, doubted_samples;
    size_t started_since_sweep, binaries_after_sweep;

    struct address_space *kernel_space;
    struct binary *kernel;
    struct binary *data; /* stands for all memory that is not executable */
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

static void thread_destroy(struct task_table *tasks, struct thread *thread)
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
            thread_destroy(tasks, (struct thread *)(uintptr_t)tasks->threads.slots[i].value);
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
        thread_destroy(tasks, earlier);
    table_put_pointer(&tasks->threads, thread_key(process->pid, tid), thread);
    return thread;
}

/* `exited` may be null. */
static struct thread *keep_or_start_thread(struct task_table *tasks, struct thread *exited, int32_t pid,
                                           int32_t tid)
{
    struct process *process = find_process(tasks, pid);
    return exited && exited->process == process ? exited : start_thread(tasks, process, tid);
}

static ALWAYS_INLINE struct thread *find_thread(struct task_table *tasks, int32_t pid, int32_t tid)
{
    struct thread *thread = table_get_pointer(&tasks->threads, thread_key(pid, tid));
    return LIKELY(thread && !thread->exit_number) ? thread : keep_or_start_thread(tasks, thread, pid, tid);
}

static struct binary *start_anonymous(struct task_table *tasks, struct process *process,
                                      struct binary *parent)
{
    const struct binary_identity identity = {.kind = BINARY_ANONYMOUS,
                                             .path = "//anon",
                                             .pid = process->pid,
                                             .generation = ++tasks->generations,
                                             .parent = parent,
                                             .forked_at = tasks->time};
    process->anonymous = binary_set_intern(tasks->binaries, &identity);
    if (process->inner_pid)
        set_inner_pid(process, process->inner_pid);
    return process->anonymous;
}

static struct binary *anonymous_binary(struct task_table *tasks, struct process *process)
{
    return process->anonymous ? process->anonymous : start_anonymous(tasks, process, NULL);
}

static struct address_space *believed_space(const struct process *process)
{
    return process->watch.is_in_doubt ? process->watch.mapped_since : process->space;
}

static void inherit_memory(struct task_table *tasks, struct process *child, const struct process *parent)
{
    child->space = address_space_retain(believed_space(parent));
    child->watch.landmarks = parent->watch.landmarks;
    child->watch.samples = MIN(parent->watch.samples, EARLY_SAMPLES);
    child->watch.losses = parent->watch.samples_to_watch ? 0 : parent->watch.losses;
    child->program = parent->program;
    if (address_space_has_generated_code(child->space))
        address_space_set_owner(&child->space, start_anonymous(tasks, child, parent->anonymous));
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
            inherit_memory(tasks, process, original);
    }
    struct thread *thread = start_thread(tasks, process, fork->tid);
    thread->comm = comm;
    thread->is_named = comm != NULL;
}

static void apply_comm(struct task_table *tasks, const struct comm_record *comm)
{
    struct thread *thread = find_thread(tasks, comm->pid, comm->tid);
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
        thread_destroy(tasks, oldest);
    }
    *slot = thread_key(exit->pid, exit->tid);
}

/* Of memory that is not executable, only stacks are of use, and whatever takes the place of code. */
static bool is_data_worth_keeping(const struct process *process, const struct mmap_record *mmap,
                                  enum binary_kind kind)
{
    if (kind != BINARY_ANONYMOUS)
        return address_space_overlaps(process->space, mmap->start, mmap->end);
    /* A JIT makes its code writable for a moment, while stacks still lead through it. */
    const struct mapping *earlier = address_space_find(process->space, mmap->start);
    return !earlier || earlier->binary->recorded.kind != BINARY_ANONYMOUS;
}

static void add_mapping(struct task_table *tasks, struct process *process, const struct mapping *mapping)
{
    exec_watch_catch_up(&process->watch, process->space, tasks->losses);
    struct address_space **const spaces[] = {&process->space, &process->watch.mapped_since};
    for (size_t i = 0; i < (process->watch.samples_to_watch ? 2U : 1U); i++) {
        address_space_map(spaces[i], mapping);
        if (mapping->binary->jit || mapping->may_hold_generated)
            address_space_set_owner(spaces[i], anonymous_binary(tasks, process));
    }
}

static void map_user(struct task_table *tasks, const struct mmap_record *mmap, uint64_t time)
{
    struct process *process = find_thread(tasks, mmap->pid, mmap->tid)->process;
    struct binary_identity identity;
    identify_user_mapping(mmap, &identity);
    if (identity.kind == BINARY_FILE && jit_cares_for_mapping(mmap->path))
        jit_note_mapping(anonymous_binary(tasks, process)->jit, mmap->path, time);

    struct mapping copy;
    const bool has_copy = find_remapped_text(process->space, process->program, mmap, &copy);
    struct mapping mapping = {mmap->start, mmap->end, mmap->start, .is_executable = mmap->is_executable,
                              .is_shared = mmap->is_shared};
    if (!mmap->is_executable) {
        if (!is_data_worth_keeping(process, mmap, identity.kind))
            return;
        if (!tasks->data)
            tasks->data = binary_set_intern(
                tasks->binaries, &(struct binary_identity){.kind = BINARY_SPECIAL, .path = "[data]"});
        mapping.binary = tasks->data;
    } else if (identity.kind == BINARY_ANONYMOUS || has_copy) {
        mapping.binary = anonymous_binary(tasks, process);
    } else {
        mapping.binary = binary_set_intern(tasks->binaries, &identity);
        /* For memory without a file, old kernels give the address where the offset should be. */
        mapping.offset = identity.kind == BINARY_FILE ? mmap->offset : 0;
        mapping.may_hold_generated = identity.kind == BINARY_FILE && path_is_of_assembly(mmap->path);
        if (!process->program && identity.kind == BINARY_FILE)
            process->program = binary_first_mapped(mapping.binary);
    }
    add_mapping(tasks, process, &mapping);
    if (has_copy)
        add_mapping(tasks, process, &copy);
}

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
        add_mapping(tasks, process, &mapping);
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
            find_thread(copy, original->process->pid, (int32_t)tasks->threads.slots[i].key);
        thread->is_named = original->is_named;
        thread->comm = original->is_named ? intern_string(&copy->names, original->comm) : NULL;
        if (thread->process->thread_count == 1)
            copy_memory(copy, thread->process, original->process);
    }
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
            thread_destroy(tasks, thread);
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

static void map_kernel(struct task_table *tasks, const struct mmap_record *mmap)
{
    struct binary_identity identity;
    if (!identify_kernel_mapping(mmap, &identity))
        return;
    struct binary *binary = binary_set_intern(tasks->binaries, &identity);
    if (identity.kind == BINARY_KERNEL)
        tasks->kernel = binary;
    const uint64_t offset = identity.kind == BINARY_KERNEL ? mmap->start : 0;
    address_space_map(&tasks->kernel_space,
                      &(struct mapping){mmap->start, mmap->end, offset, binary, .is_executable = true});
}

static void apply_mmap(struct task_table *tasks, const struct record *record)
{
    struct mmap_record mmap;
    const unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER ||
        !mmap_record_decode(record, &mmap))
        return;
    if (mode == PERF_RECORD_MISC_KERNEL)
        map_kernel(tasks, &mmap);
    else
        map_user(tasks, &mmap, record->time);
}

void task_table_apply(struct task_table *tasks, const struct record *record)
{
    struct comm_record comm;
    struct task_record task;
    tasks->time = MAX(tasks->time, record->time);
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        apply_mmap(tasks, record);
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

static void watch_for_lost_exec(struct task_table *tasks, struct process *process,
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
    struct thread *thread = find_thread(tasks, pid, tid);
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
    struct thread *thread = find_thread(tasks, sample->pid, tid);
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
