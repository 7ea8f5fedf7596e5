/* From one sample to its frames. An unwinder belongs to one thread. It caches rules but remembers nothing
 * about a sample, so its answers do not depend on which unwinder is asked, or when. */
#pragma once

#include "perfdata/sample.h"
#include "process/address_space.h"
#include "unwind/frame.h"

enum {
    DEFAULT_MAX_STACK = 8192, /* a 64 KB snapshot cannot hold more frames */
};

struct unwind_request {
    const struct sample *sample;
    enum arch kernel_arch; /* gives sampled registers their meaning; the task's own may be 32-bit ARM */
    const struct address_space *user_space, *kernel_space;
    struct binary *kernel; /* for kernel addresses in no mapping */
    uint32_t max_stack;
};

struct unwound {
    const struct frame *frames; /* innermost first, kernel before user; valid until the next unwind() */
    size_t count;
    enum stack_end end;
    struct binary *blamed; /* the binary in which it ended or was left unchecked; may be null */
    bool has_gap;
    bool lacks_link_register; /* a gap that a sampled link register would have filled */
    uint64_t stack_needed;    /* END_TRUNCATED: a snapshot of this size would have given one more frame */
};

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);

void unwind(struct unwinder *unwinder, const struct unwind_request *request, struct unwound *result);

/* The offset at which the function around `offset` starts, as far as tables or its code tell. Reads no name.
 */
bool unwind_function_start(struct binary *binary, uint64_t offset, uint64_t *start);
