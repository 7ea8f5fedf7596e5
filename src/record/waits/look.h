/* Finds out from /proc where a blocked thread is, without stopping or waking it. */
#pragma once

#include "base/buffer.h"

enum look_result {
    LOOK_SAW_STACK,
    LOOK_SAW_NO_STACK, /* it is blocked, but is the kernel's own */
    LOOK_REFUSED,      /* it is blocked, but may not be traced */
    LOOK_NOT_BLOCKED,
    LOOK_GONE,
};

/* The kernel shows no other registers that unwinding could use. */
struct look {
    uint64_t sp, pc;
    bool is_32_bit;
    struct buffer stack; /* from `sp` on */
};

/* The thread may have run meanwhile: only its switch records can tell. */
enum look_result look_at_thread(uint32_t pid, uint32_t tid, size_t stack_size, struct look *look);
/* In clock ticks; zero if it is gone. */
uint64_t look_at_running_time(uint32_t pid, uint32_t tid);
