/* A stretch of one thread's life, in one state. */
#pragma once

#include "resolve/resolver.h"

/* A stack that outlives its sample. It has frames only if those of every sample are wanted. */
struct held_stack {
    struct unwound unwound;
    struct stack_fingerprint fingerprint;
};

struct interval {
    uint64_t start, end;
    /* Where the thread waited, or where a sample found it running at `end`. Null if that was not seen. */
    const struct held_stack *stack;
    const char *comm;
    int32_t pid, tid, cpu;
    uint32_t
        odds; /* of a wait: one in so many switches was sampled when it began; zero if none or all were */
    uint8_t state;      /* enum thread_state */
    bool was_looked_at; /* which gave it its stack */
    bool is_sum;        /* of waits that perf added up: only its length is true */
};
