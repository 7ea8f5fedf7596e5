/* Samples that are unwound together, with all that they refer to held fast. A zeroed batch is empty. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "perfdata/records.h"
#include "process/machine.h"
#include "profile/finished_chain.h"
#include "profile/stacks.h"
#include "unwind/unwinder.h"

/* A record that is no sample only keeps its place in the order. */
struct batch_item {
    struct record record;
    struct sample sample;
    struct task_view task;
};

struct batch_result {
    struct unwound unwound;
    struct stack_fingerprint fingerprint;
};

struct batch {
    ARRAY(struct batch_item) items;
    ARRAY(struct address_space *) spaces; /* those of the items, retained */
    size_t record_bytes;
    struct arena copies;
    enum arch kernel_arch;
    uint32_t max_stack;
    bool keeps_only_binaries; /* of all its frames, the first in each binary */

    ARRAY(struct batch_result) results; /* one for each item */
    ARRAY(struct frame) frames;
    struct frame_list scratch;
    ARRAY(bool) is_seen; /* by binary */
};

/* These four are for the ordering thread. `sample` and `task` are null for a record that is no sample. */
void batch_add(struct batch *batch, const struct record *record, const struct sample *sample,
               const struct task_view *task);
bool batch_is_full(const struct batch *batch);
void batch_clear(struct batch *batch);
void batch_deinit(struct batch *batch);

/* Fills in the results, on any thread. */
void batch_unwind(struct batch *batch, struct unwinder *unwinder);
