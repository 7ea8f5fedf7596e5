/* Deferred call chains: the kernel may leave a sample's user frames to a later record, written when the task
 * returns to user space. A cookie ties the two together. A zeroed table is empty. */
#pragma once

#include "base/table.h"
#include "perfdata/records.h"
#include "perfdata/sample.h"

struct deferred_chains {
    struct table by_cookie;
    struct table last_of_thread; /* a sample can still follow its chain, until the thread's next one */
};

void deferred_chains_deinit(struct deferred_chains *chains);

/* When a RECORD_CALLCHAIN_DEFERRED is first seen, and when its turn comes in time order. */
void deferred_chains_add(struct deferred_chains *chains, int32_t tid, const struct record *record);
void deferred_chains_pass(struct deferred_chains *chains, int32_t tid, const struct record *record);
void deferred_chains_end_thread(struct deferred_chains *chains, int32_t tid);

/* Sets the sample's deferred chain, which is valid until the table changes. False if it still lacks one. */
bool deferred_chains_complete(const struct deferred_chains *chains, struct sample *sample);
