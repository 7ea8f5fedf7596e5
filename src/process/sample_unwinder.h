/* From one of perf's samples to its frames: the kernel's as they were recorded, then the task's own. */
#pragma once

#include "perfdata/sample.h"
#include "process/address_space.h"
#include "unwind/backtrace.h"

struct unwind_request {
    const struct sample *sample;
    enum arch kernel_arch; /* gives sampled registers their meaning; the task's own may be 32-bit */
    const struct address_space *user_space, *kernel_space;
    struct binary *kernel;        /* for kernel addresses in no mapping */
    uint32_t max_stack;           /* zero for the default */
    bool omits_generated_records; /* as in struct task */
};

/* It belongs to one thread. */
struct sample_unwinder *sample_unwinder_create(void);
void sample_unwinder_destroy(struct sample_unwinder *self);
/* As unwinder_site_count(). */
size_t sample_unwinder_site_count(const struct sample_unwinder *self);

/* The result's frames are valid until the next call. */
void unwind_sample(struct sample_unwinder *self, const struct unwind_request *request,
                   struct unwound *result);
