/* Follows each thread on and off the processor, and cuts its life into intervals.
 *
 * The kernel tells of lost records only when it has room again. Intervals are therefore held back for a
 * while, and what a loss may have falsified is taken out of them. */
#pragma once

#include "perfdata/waits.h"
#include "resolve/waits/held_stacks.h"

struct schedule *schedule_create(struct held_stacks *stacks);
void schedule_destroy(struct schedule *schedule);

/* All in time order. `comm` is the thread's name after the change. */
void schedule_note_change(struct schedule *schedule, const struct thread_change *change, const char *comm);
/* A sample of the event that measures running time, or of one with WAIT_ROLE_SWITCH or WAIT_ROLE_LOOK. */
void schedule_note_sample(struct schedule *schedule, const struct resolved_sample *resolved);
/* Closes the intervals that are still open. */
void schedule_finish(struct schedule *schedule);

/* The next interval, in the order of their ends. False if none is due; all are, if `hurries`. */
bool schedule_take(struct schedule *schedule, bool hurries, struct interval *interval);

/* How much of the threads' time is in no interval, because records were lost. */
uint64_t schedule_lost_time(const struct schedule *schedule);
