/* Turns the contents of the ring buffers into a recording that stands on its own at every moment. */
#pragma once

#include "base/warnings.h"
#include "record/capture/losses.h"
#include "record/capture/recovery.h"

struct capture_totals {
    uint64_t samples, throttles;
    uint64_t mappings; /* that the kernel told of */
};

struct capture {
    struct stream stream;
    struct counters *counters;
    struct process_capture processes;
    struct recovery recovery;
    struct kernel_capture *kernel; /* null if only user space is sampled */
    struct backlog *backlog;       /* null unless snapshots are unwound */
    struct losses losses;
    uint64_t latest_time;
    unsigned rounds_owed;
    struct capture_totals totals;
};

/* Writes all that must precede the first sample. `command` is the pid of one that is about to run. */
void capture_init(struct capture *capture, struct record_output *output, const struct record_options *options,
                  struct counters *counters, int command, struct warnings *warnings);
void capture_deinit(struct capture *capture);

/* From now on the rings are read. */
bool capture_start(struct capture *capture, struct rings *rings, struct error *error);
/* The `index`th of as many descriptors as there are rings, or -1. One is readable when a drain is due. */
int capture_descriptor(const struct capture *capture, const struct rings *rings, size_t index);
void capture_drain(struct capture *capture, struct rings *rings);
/* Records have been missed until now, and not counted: a processor ran without events. */
void capture_note_gap(struct capture *capture);
/* Once the counters have stopped: writes all that is left. */
void capture_conclude(struct capture *capture, struct rings *rings);
