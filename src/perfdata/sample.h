/* One sample record, decoded. Its spans borrow from the record. */
#pragma once

#include "base/cursor.h"

/* An event that was recorded. */
struct event {
    uint32_t index;
    const char *name; /* as perf would print it, such as "cycles:u" */
    uint32_t type;
    uint64_t config;
    uint64_t sample_type;
    uint64_t user_register_mask;
    uint32_t user_stack_size;  /* bytes asked for in each snapshot */
    uint16_t max_chain_length; /* the kernel's limit on a chain; zero if not recorded */
    bool excludes_user_chain;
};

enum register_abi {
    REGISTER_ABI_NONE,
    REGISTER_ABI_32,
    REGISTER_ABI_64,
};

/* Fields that the event does not sample are zero or empty; pid, tid and cpu are then -1. */
struct sample {
    const struct event *event;
    bool swap;     /* the spans are not in the host's byte order */
    uint16_t misc; /* of the record header: it holds the processor mode */
    int32_t pid, tid, cpu;
    uint64_t ip, time, address, weight;
    uint64_t period; /* from the event's fixed period where it is not sampled; else 1 */

    struct span chain;          /* u64 entries, with their context markers */
    struct span deferred_chain; /* the user part, where it arrived in a later record */
    struct span raw;

    enum register_abi register_abi;
    struct span user_registers; /* a u64 for each bit of the event's user_register_mask */
    struct span user_stack;     /* only the valid bytes; the first is at the sampled stack pointer */
    uint64_t user_stack_room;   /* bytes set aside for it: when all are valid, the stack may go on */
};
