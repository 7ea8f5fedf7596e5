/* Samples that are unwound together, with all that they refer to held fast. A zeroed batch is empty. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "perfdata/records.h"
#include "process/finished/chain.h"
#include "process/sample_unwinder.h"
#include "process/task_table.h"
#include "resolve/known_chains.h"
#include "resolve/resolver.h"

/* A record that is no sample only keeps its place in the order. */
struct batch_item {
    struct task_view task;
    struct record record;
    struct sample sample;
};

enum {
    BATCH_ITEM_HEAD = offsetof(struct batch_item, sample.chain), /* all that counting a sample reads */
};

struct batch_result {
    struct unwound unwound;
    struct stack_fingerprint fingerprint;
    bool is_repeated; /* it has no frames, and the fingerprint of an earlier result */
};

/* What a thread keeps from one batch to the next. It must get batches in the order of their delivery. */
struct batch_tools {
    struct sample_unwinder *unwinder;
    struct known_chains known_chains;
    ARRAY(struct chain_key) keys; /* one for each item; zero if it has none */
    struct chain_reader scratch;
    ARRAY(bool) is_seen; /* in this batch, by binary */
};

struct batch {
    ARRAY(struct batch_item) items;
    ARRAY(struct address_space *) spaces; /* those of the items, retained */
    size_t record_bytes;
    struct arena copies;
    enum arch kernel_arch;
    uint32_t max_stack;
    enum frames_wanted frames_wanted;

    ARRAY(struct batch_result) results; /* one for each item */
    ARRAY(struct frame) frames;
};

/* These four are for the ordering thread. `sample` is null for a record that is no sample. */
void batch_add(struct batch *batch, const struct record *record, const struct sample *sample,
               const struct task_view *task);
bool batch_is_full(const struct batch *batch);
void batch_clear(struct batch *batch);
void batch_deinit(struct batch *batch);

void batch_tools_init(struct batch_tools *tools);
void batch_tools_deinit(struct batch_tools *tools);

/* Fills in the results, on any thread. */
void batch_unwind(struct batch *batch, struct batch_tools *tools);
