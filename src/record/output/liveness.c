#include "record/output/liveness.h"

#include "base/sorted.h"
#include "base/table.h"
#include "perfdata/embedded.h"
#include "perfdata/writer.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NAME_SIZE = 16,
    MAX_ANCESTORS = 8,        /* of a process that forks and exits over and over, as some daemons do */
    MAX_DATA_MAPPINGS = 4096, /* of one process: unmapping leaves no record */
    MAX_NEW_CGROUPS = 4096,   /* nor does removing one */
};

/* Records, threads and processes are referred to by their index plus one; zero is none. */
struct process {
    int32_t pid;
    size_t fork, inner_pid;
    size_t memory; /* the latest record that shaped its address space */
    uint32_t execs;
    bool is_marked;
};

struct thread {
    int32_t tid;
    size_t process;
    uint32_t execs; /* of its process, when it began: the next one ends it */
    size_t first, naming, exit;
    char name[NAME_SIZE];
};

struct link {
    size_t thread;
    size_t earlier_memory;
};

struct range {
    uint64_t start, end;
};

typedef ARRAY(struct range) range_set; /* sorted, and none touches another */

struct marking {
    kept_list *list;
    const struct liveness_options *options;
    struct link *links; /* one for each record */
    ARRAY(struct process) processes;
    ARRAY(struct thread) threads;
    struct table process_of_pid, thread_of_ids, ksymbols;

    range_set covered, covered_by_files;
    ARRAY(size_t) visible; /* mappings, latest first */
    struct buffer made;
};

static struct kept_slot slot_at(const struct marking *marking, size_t number)
{
    return marking->list->items[number - 1];
}

static void mark(const struct marking *marking, size_t number)
{
    if (number)
        slot_at(marking, number).record->is_needed = true;
}

static uint64_t thread_key(int32_t pid, int32_t tid)
{
    return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static size_t start_process(struct marking *marking, int32_t pid)
{
    array_push(&marking->processes, (struct process){.pid = pid});
    table_put(&marking->process_of_pid, (uint32_t)pid, marking->processes.count);
    return marking->processes.count;
}

static size_t find_process(struct marking *marking, int32_t pid)
{
    const size_t process = (size_t)table_get(&marking->process_of_pid, (uint32_t)pid);
    return process && marking->processes.items ? process : start_process(marking, pid);
}

static struct process *process_of(const struct marking *marking, const struct thread *thread)
{
    return &marking->processes.items[thread->process - 1];
}

/* The thread that record `number` is about. */
static struct thread *find_thread(struct marking *marking, int32_t pid, int32_t tid, size_t number)
{
    const size_t process = find_process(marking, pid);
    size_t thread = (size_t)table_get(&marking->thread_of_ids, thread_key(pid, tid));
    if (!thread || marking->threads.items[thread - 1].process != process) {
        const uint32_t execs = marking->processes.items[process - 1].execs;
        array_push(&marking->threads,
                   (struct thread){.tid = tid, .process = process, .execs = execs, .first = number});
        thread = marking->threads.count;
        table_put(&marking->thread_of_ids, thread_key(pid, tid), thread);
    }
    marking->links[number - 1].thread = thread;
    return &marking->threads.items[thread - 1];
}

static void follow_fork(struct marking *marking, const struct task_record *fork, size_t number)
{
    const size_t parent =
        (size_t)table_get(&marking->thread_of_ids, thread_key(fork->parent_pid, fork->parent_tid));
    if (fork->pid == fork->tid && fork->pid != fork->parent_pid) {
        const size_t original = (size_t)table_get(&marking->process_of_pid, (uint32_t)fork->parent_pid);
        if (original && !slot_at(marking, number).record->is_flattened)
            marking->links[number - 1].earlier_memory = marking->processes.items[original - 1].memory;
        const size_t child = start_process(marking, fork->pid);
        marking->processes.items[child - 1].fork = marking->processes.items[child - 1].memory = number;
    }
    struct thread *thread = find_thread(marking, fork->pid, fork->tid, number);
    *thread = (struct thread){.tid = fork->tid,
                              .process = thread->process,
                              .execs = process_of(marking, thread)->execs,
                              .first = number};
    if (parent)
        memmove(thread->name, marking->threads.items[parent - 1].name, NAME_SIZE);
}

static void follow_comm(struct marking *marking, const struct comm_record *comm, size_t number)
{
    struct thread *thread = find_thread(marking, comm->pid, comm->tid, number);
    struct process *process = process_of(marking, thread);
    if (comm->is_exec) {
        process->execs++;
        process->memory = number;
    }
    thread->execs = process->execs;
    thread->naming = number;
    thread->exit = 0; /* a thread that calls exec takes over the id of its leader, which exits */
    memset(thread->name, 0, NAME_SIZE);
    memcpy(thread->name, comm->name, strnlen(comm->name, NAME_SIZE - 1));
}

static void follow_ksymbol(struct marking *marking, const struct ksymbol_record *symbol, size_t number)
{
    const size_t earlier = (size_t)table_get(&marking->ksymbols, symbol->start);
    const struct record record = record_of_slot(slot_at(marking, earlier ? earlier : number));
    struct ksymbol_record standing;
    if (!symbol->is_unregistered)
        table_put(&marking->ksymbols, symbol->start, number);
    else if (ksymbol_record_decode(&record, &standing) && strcmp(standing.name, symbol->name) == 0)
        table_remove(&marking->ksymbols, symbol->start);
}

static void follow(struct marking *marking, size_t number)
{
    const struct record record = record_of_slot(slot_at(marking, number));
    struct mmap_record mmap;
    struct comm_record comm;
    struct task_record task;
    struct ksymbol_record symbol;
    const struct embedded embedded = record.type == RECORD_HEADER_EVENT_TYPE
                                         ? embedded_decode(span_from(record.bytes, RECORD_HEADER_SIZE), false)
                                         : (struct embedded){0};
    if ((record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) &&
        mmap_record_decode(&record, &mmap)) {
        struct process *process = process_of(marking, find_thread(marking, mmap.pid, mmap.tid, number));
        marking->links[number - 1].earlier_memory = process->memory;
        process->memory = number;
    } else if (record.type == PERF_RECORD_COMM && comm_record_decode(&record, &comm)) {
        follow_comm(marking, &comm, number);
    } else if (record.type == PERF_RECORD_FORK && task_record_decode(&record, &task)) {
        follow_fork(marking, &task, number);
    } else if (record.type == PERF_RECORD_EXIT && task_record_decode(&record, &task)) {
        find_thread(marking, task.pid, task.tid, number)->exit = number;
        marking->links[number - 1].thread = 0;
    } else if (record.type == RECORD_KSYMBOL && ksymbol_record_decode(&record, &symbol)) {
        follow_ksymbol(marking, &symbol, number);
    } else if (embedded.kind == EMBEDDED_KIND_INNER_PID) {
        const size_t process = find_process(marking, embedded.pid);
        marking->processes.items[process - 1].inner_pid = number;
    } else if (record.type >= RECORD_HEADER_ATTR) {
        mark(marking, number); /* it describes the whole recording */
    }
}

/* False if the set had all of it already. */
static bool range_set_add(range_set *set, struct range range)
{
    size_t first = count_up_to_key(set->items, set->count, sizeof range, range.start);
    const size_t end = count_up_to_key(set->items, set->count, sizeof range, range.end);
    if (first && set->items[first - 1].end >= range.end)
        return false;
    if (first && set->items[first - 1].end >= range.start)
        range.start = set->items[--first].start;
    if (end > first)
        range.end = MAX(range.end, set->items[end - 1].end);
    array_reserve(set, set->count + 1);
    memmove(set->items + first + 1, set->items + end, (set->count - end) * sizeof range);
    set->items[first] = range;
    set->count = set->count + 1 - (end - first);
    return true;
}

/* Whether later mappings, which were asked about first, leave any of it. Only a file hides a file: other
 * memory may hold a copy of its text, on huge pages. */
static bool is_visible(struct marking *marking, const struct mmap_record *mmap)
{
    const struct range range = {mmap->start, mmap->end};
    const bool is_file = mmap->path[0] == '/' && mmap->path[1] != '/' && !mmap->is_on_huge_pages &&
                         !strstr(mmap->path, " (deleted)");
    const bool is_uncovered = range_set_add(&marking->covered, range);
    return is_file ? range_set_add(&marking->covered_by_files, range) : is_uncovered;
}

/* Keeps `made`, as if it had come right after record `number` and were about that thread. */
static void add_made(struct marking *marking, int32_t pid, int32_t tid, size_t number)
{
    const struct kept_slot after = slot_at(marking, number);
    const int32_t ids[] = {pid, tid};
    uint8_t *trailer = marking->made.data + marking->made.size - marking->options->trailer_size;
    memcpy(marking->made.data + RECORD_HEADER_SIZE, ids, sizeof ids);
    memcpy(trailer, ids, sizeof ids);
    memcpy(trailer + sizeof ids, &after.time, sizeof after.time);
    kept_list_add(marking->list, buffer_span(&marking->made), after.time, after.record->born);
}

static void copy_inherited_mappings(struct marking *marking, const struct process *process)
{
    for (size_t i = marking->visible.count; i-- && marking->visible.items[i] < process->fork;) {
        const struct kept_record *mapping = slot_at(marking, marking->visible.items[i]).record;
        marking->made.size = 0;
        buffer_append(&marking->made, mapping->bytes, mapping->size);
        add_made(marking, process->pid, process->pid, process->fork);
    }
    slot_at(marking, process->fork).record->is_flattened = true;
}

static void mark_process(struct marking *marking, const struct process *process)
{
    mark(marking, process->fork);
    mark(marking, process->inner_pid);
    marking->covered.count = marking->covered_by_files.count = marking->visible.count = 0;
    size_t forks = 0, data_mappings = 0;
    for (size_t number = process->memory; number; number = marking->links[number - 1].earlier_memory) {
        const struct record record = record_of_slot(slot_at(marking, number));
        struct mmap_record mmap;
        if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_COMM) {
            forks += record.type == PERF_RECORD_FORK;
            mark(marking, number);
        } else if (mmap_record_decode(&record, &mmap) && is_visible(marking, &mmap) &&
                   (mmap.is_executable || ++data_mappings <= MAX_DATA_MAPPINGS)) {
            array_push(&marking->visible, number);
            mark(marking, number);
        }
    }
    if (forks > MAX_ANCESTORS)
        copy_inherited_mappings(marking, process);
}

/* So that the thread from which it has its name can be forgotten. */
static void name_directly(struct marking *marking, const struct thread *thread)
{
    const struct span fork = record_of_slot(slot_at(marking, thread->first)).bytes;
    const size_t trailer_size = marking->options->trailer_size;
    record_begin(&marking->made, PERF_RECORD_COMM, 0);
    buffer_append_u64(&marking->made, 0);
    buffer_append(&marking->made, thread->name, NAME_SIZE);
    buffer_append(&marking->made, fork.data + fork.size - trailer_size, trailer_size);
    record_end(&marking->made);
    add_made(marking, process_of(marking, thread)->pid, thread->tid, thread->first);
}

static void add_exit_if_gone(struct marking *marking, int32_t pid, int32_t tid)
{
    const uint64_t time = marking->options->missing_exit_time;
    if (!time || syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH)
        return;
    const int32_t ids[] = {pid, pid, tid, tid};
    record_begin(&marking->made, PERF_RECORD_EXIT, 0);
    buffer_append(&marking->made, ids, sizeof ids);
    record_end(&marking->made);
    kept_list_add(marking->list, buffer_span(&marking->made), time, NOT_RETIRED);
}

static void mark_if_living(struct marking *marking, const struct thread *thread)
{
    struct process *process = process_of(marking, thread);
    if (thread->exit || thread->execs != process->execs ||
        table_get(&marking->process_of_pid, (uint32_t)process->pid) != thread->process)
        return;
    mark(marking, thread->first);
    mark(marking, thread->naming);
    if (!thread->naming && thread->name[0])
        name_directly(marking, thread);
    add_exit_if_gone(marking, process->pid, thread->tid);
    if (!process->is_marked)
        mark_process(marking, process);
    process->is_marked = true;
}

/* All that were there at the start, and the latest of the others. */
static void mark_cgroups(const struct marking *marking, size_t count)
{
    size_t new_ones = 0;
    for (size_t number = count; number; number--) {
        const struct kept_slot slot = slot_at(marking, number);
        if (slot.record->retired == NOT_RETIRED && record_of_slot(slot).type == PERF_RECORD_CGROUP &&
            (!slot.time || ++new_ones <= MAX_NEW_CGROUPS))
            mark(marking, number);
    }
}

void liveness_mark(kept_list *list, size_t count, const struct liveness_options *options)
{
    struct marking marking = {
        .list = list, .options = options, .links = allocate(count + 1, sizeof(struct link))};
    for (size_t i = 0; i < count; i++) {
        list->items[i].record->is_needed = false;
        if (list->items[i].record->retired == NOT_RETIRED)
            follow(&marking, i + 1);
    }
    array_for_each (thread, &marking.threads)
        mark_if_living(&marking, thread);
    for (size_t i = 0; i < marking.ksymbols.capacity; i++)
        mark(&marking, (size_t)marking.ksymbols.slots[i].value);
    mark_cgroups(&marking, count);
    /* Without its EXIT, a thread whose mappings outlive it would seem alive the next time. */
    for (size_t i = 0; i < count; i++)
        if (list->items[i].record->is_needed && marking.links[i].thread)
            mark(&marking, marking.threads.items[marking.links[i].thread - 1].exit);

    free(marking.links);
    array_deinit(&marking.processes);
    array_deinit(&marking.threads);
    table_deinit(&marking.process_of_pid);
    table_deinit(&marking.thread_of_ids);
    table_deinit(&marking.ksymbols);
    array_deinit(&marking.covered);
    array_deinit(&marking.covered_by_files);
    array_deinit(&marking.visible);
    buffer_deinit(&marking.made);
}
