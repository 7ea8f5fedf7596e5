/* A ring that overflows also loses the records of exec and mmap. So a process that is sampled after a loss is
 * described anew from /proc. A zeroed structure is ready. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "record/capture/processes.h"

struct recovery {
    uint64_t last_loss;       /* its time; zero if there was none */
    struct table known_since; /* by pid: the time of its fork, its exec or its last description */
    ARRAY(struct origin) due;
};

void recovery_note_sample(struct recovery *recovery, uint32_t pid, uint64_t time);
/* A fork or an exec, after which the process's records are whole. */
void recovery_note_start(struct recovery *recovery, uint32_t pid, uint64_t time);
/* Only once the rings are drained: an exec still in one would make /proc wrong for earlier samples. */
void recovery_describe(struct recovery *recovery, struct process_capture *processes);
void recovery_deinit(struct recovery *recovery);
