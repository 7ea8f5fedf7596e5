/* When to sample: all the time, within the windows of -D, or as the commands of --control say. */
#pragma once

#include "record/sampling/counters.h"

struct schedule {
    const struct sampling_options *options; /* null if it was never initialized */
    struct counters *counters;
    uint64_t origin;       /* in milliseconds */
    size_t next_edge;      /* each window has two */
    int commands, replies; /* of --control, or -1. Poll the first. */
    struct buffer line;
    bool met_unknown_command;
};

/* `schedule` needs schedule_deinit() whatever the result. */
bool schedule_init(struct schedule *schedule, const struct sampling_options *options,
                   struct counters *counters, struct error *error);
void schedule_deinit(struct schedule *schedule);

/* The windows count from here. Without any, sampling starts, unless it is to start with the command. */
void schedule_begin(struct schedule *schedule, bool waits_for_exec);
/* The milliseconds until schedule_follow() is due, or `most` if that is less. */
int schedule_timeout(const struct schedule *schedule, int most);
/* Starts or stops sampling as is due. False when told to end the recording. */
bool schedule_follow(struct schedule *schedule);
