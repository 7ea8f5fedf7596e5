/* The threads of a recording, with their names and memory and the kernel's, as they were at the time of the
 * last record applied. It belongs to the ordering thread. */
#pragma once

#include "locate/binary_set.h"
#include "perfdata/records.h"
#include "perfdata/sample.h"
#include "process/address_space.h"

/* Valid until the table next changes. The name lasts until a sweep, one pointer for each text. */
struct task_view {
    const char *comm;
    struct address_space *user_space, *kernel_space;
    struct binary *kernel;
    bool omits_generated_records; /* see generated_chains.h */
};

/* `binaries` is borrowed. */
struct task_table *task_table_create(struct binary_set *binaries);
/* The living threads of `tasks` and their memory, in terms of other binaries. It lets a user that runs for
 * long forget all the rest. */
struct task_table *task_table_copy(const struct task_table *tasks, struct binary_set *binaries);
void task_table_destroy(struct task_table *tasks);

/* Whether so many processes or binaries have come since the last sweep that another is worth its cost. */
bool task_table_is_crowded(const struct task_table *tasks);
/* Forgets threads that ended unrecorded, and sweeps the binaries: see binary_set_sweep(). */
void task_table_sweep(struct task_table *tasks);

/* Records must come in time order. Those that change nothing here are ignored. */
void task_table_apply(struct task_table *tasks, const struct record *record);
/* The pid inside its container of the process that is, or will be, forked at `time`. May come early. */
void task_table_note_inner_pid(struct task_table *tasks, int32_t pid, int32_t inner_pid, uint64_t time);

/* The sample's thread. Samples must come in time order too. */
void task_table_view(struct task_table *tasks, const struct sample *sample, struct task_view *view);

/* As in a view. */
const char *task_table_comm(struct task_table *tasks, int32_t pid, int32_t tid);
struct address_space *task_table_space(struct task_table *tasks, int32_t pid);
bool task_table_has_thread(const struct task_table *tasks, int32_t pid, int32_t tid);

/* How many samples were denied their process's mappings, since it seemed to have called exec unrecorded. */
uint64_t task_table_doubted_samples(const struct task_table *tasks);
