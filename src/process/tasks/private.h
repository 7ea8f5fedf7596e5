/* What the files of this folder, which implement task_table.h, share. */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "process/generated_chains.h"
#include "process/lost_exec.h"
#include "process/task_table.h"

enum {
    /* The kernel reports a thread's exit before the thread has stopped running, so its state must linger. */
    LINGERING_THREADS = 1024,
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

static inline struct address_space *believed_space(const struct process *process)
{
    return process->watch.is_in_doubt ? process->watch.mapped_since : process->space;
}

/* Starts it, and its process, if they are not known. */
struct thread *tasks_find_thread(struct task_table *tasks, int32_t pid, int32_t tid);
/* Also its process, if it is the last. It stays in `threads`. */
void tasks_destroy_thread(struct task_table *tasks, struct thread *thread);

void tasks_inherit_memory(struct task_table *tasks, struct process *child, const struct process *parent);
void tasks_add_mapping(struct task_table *tasks, struct process *process, const struct mapping *mapping);
void tasks_apply_mmap(struct task_table *tasks, const struct record *record);
