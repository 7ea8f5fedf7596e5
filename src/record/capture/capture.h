/* Turns the contents of the ring buffers into a recording that stands on its own at every moment. */
#pragma once

#include "base/warnings.h"
#include "record/capture/recovery.h"
#include "record/sampling/counters.h"

struct capture_totals {
    uint64_t samples, lost, throttles;
};

struct capture {
    struct stream stream;
    struct counters *counters;
    struct process_capture processes;
    struct recovery recovery;
    struct kernel_capture *kernel; /* null if only user space is sampled */
    struct buffer sample;
    uint64_t latest_time;
    struct capture_totals totals;
};

/* Writes all that must precede the first sample. `command` is the pid of one that is about to run. */
void capture_init(struct capture *capture, struct record_output *output, const struct record_options *options,
                  struct counters *counters, int command, struct warnings *warnings);
void capture_deinit(struct capture *capture);

void capture_drain(struct capture *capture, struct rings *rings);
/* After the last drain: writes down the losses that the rings had no room to report. */
void capture_conclude(struct capture *capture);
