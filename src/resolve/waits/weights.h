/* Shares out the time of intervals among the stacks that were seen, so that each thread's total stays exact.
 *
 * A sample of a running thread stands for the running time since the one before. Where only some switches
 * were sampled, a wait that has a stack stands for those before it that have none, but only for its own
 * thread's, in the same state and of about the same length. All other time without a stack stays without one.
 */
#pragma once

#include "base/table.h"
#include "resolve/waits/interval.h"

/* Zeroed but for `running_limit`, it is empty. */
struct weights {
    /* The most that one sample of a running thread may weigh: its event may not see all that a thread does.
     */
    uint64_t running_limit;
    /* For the caller to take, and to empty. One that stands for others starts that much earlier. */
    ARRAY(struct interval) ready;

    ARRAY(struct time_pool) pools;
    struct table pool_numbers;
};

void weights_deinit(struct weights *weights);

void weights_add(struct weights *weights, const struct interval *interval);
/* Makes ready the time that is left over. */
void weights_finish(struct weights *weights);
