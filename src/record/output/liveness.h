/* Which records still describe something that exists: a thread's name, a mapping, a BPF program. */
#pragma once

#include "record/output/kept_record.h"

struct liveness_options {
    size_t trailer_size; /* of each record of the kernel's: pid, tid, time and perhaps more */
    /* If not zero, the system is asked about each thread, as its EXIT record may have been lost. One that is
     * gone is given an EXIT at this time. */
    uint64_t missing_exit_time;
};

/* Sets `is_needed` of the first `count` records of `list`, which are in time order, for samples that come
 * after all of them. It may append records that say directly what took a long line of ancestors to say. */
void liveness_mark(kept_list *list, size_t count, const struct liveness_options *options);
