#include "record/capture/recovery.h"

enum {
    MIN_GAP = 1000000000, /* nanoseconds between descriptions of a process: time is short */
    MAX_KNOWN = 16384,    /* past this, all are forgotten, and those that still run are described once more */
};

void recovery_note_sample(struct recovery *recovery, uint32_t pid, uint64_t time)
{
    if (!recovery->last_loss || (int32_t)pid <= 0)
        return;
    const uint64_t since = table_get(&recovery->known_since, pid);
    if (since && (since + 1 >= recovery->last_loss || time < since + MIN_GAP))
        return;
    const uint64_t before = MAX(time, 2) - 1;
    table_put(&recovery->known_since, pid, before);
    array_push(&recovery->due, (struct origin){.pid = pid, .tid = pid, .time = before});
}

void recovery_note_start(struct recovery *recovery, uint32_t pid, uint64_t time)
{
    if (recovery->last_loss && time)
        table_put(&recovery->known_since, pid, time);
}

void recovery_describe(struct recovery *recovery, struct process_capture *processes)
{
    array_for_each (process, &recovery->due)
        if (table_get(&recovery->known_since, process->pid) == process->time)
            process_capture_add_running(processes, (int)process->pid, process->time);
    recovery->due.count = 0;
    if (recovery->known_since.count > MAX_KNOWN)
        table_deinit(&recovery->known_since);
}

void recovery_deinit(struct recovery *recovery)
{
    table_deinit(&recovery->known_since);
    array_deinit(&recovery->due);
}
