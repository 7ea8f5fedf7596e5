/* What the check of a chain asks of an architecture. Each hook may be null. Those that add frames are false
 * when there is no room for one. */
#pragma once

#include "unwind/walk/chain.h"

struct chain_hooks {
    /* The sampled link register leads to `returns_to`, which is outside the interrupted function. Whether
     * that makes it the caller, although the function's own code does not show so. Required with such a
     * register. */
    bool (*lr_is_caller)(const struct site *interrupted, const struct site *returns_to);
    /* Where the kernel puts the link register in place of the first record's return address: takes that
     * entry.
     */
    bool (*take_first_entry)(struct chain_walk *walk);
    /* Whether the entry that leads to `next`, which may be null, and all after it are to be ignored. */
    bool (*is_garbage_from_here)(const struct chain_walk *walk, struct site *next);
    /* Whether the call at `next` surely leads to another function than that of the latest frame. */
    bool (*calls_another)(const struct chain_walk *walk, struct site *next);
    /* The chain is broken, and its next entry is `pointer`, which leads to `next`. May add a frame between.
     */
    bool (*restore_skipped_caller)(struct chain_walk *walk, struct site *next, uint64_t pointer);
    /* Where the kernel gives each signal a frame record: takes the entry that comes from it. */
    bool (*pass_signal_record)(struct chain_walk *walk);
};
