/* The recorded machine as it was at the time of the last record applied: its threads, their names and memory,
 * and its kernel's. It belongs to the ordering thread. */
#pragma once

#include "binary/binary_set.h"
#include "perfdata/records.h"
#include "process/address_space.h"

/* Valid until the machine next changes. The name lasts as long as the machine, one pointer for each text. */
struct task_view {
    const char *comm;
    struct address_space *user_space, *kernel_space;
    struct binary *kernel;
};

/* `binaries` is borrowed. */
struct machine *machine_create(struct binary_set *binaries);
void machine_destroy(struct machine *machine);

/* Records must come in time order. Those that change nothing here are ignored. */
void machine_apply(struct machine *machine, const struct record *record);
/* The pid inside its container of the process that is, or will be, forked at `time`. May come early. */
void machine_note_inner_pid(struct machine *machine, int32_t pid, int32_t inner_pid, uint64_t time);

void machine_view_task(struct machine *machine, int32_t pid, int32_t tid, struct task_view *view);
