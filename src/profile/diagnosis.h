/* Why stacks are short or unnamed: what went wrong, in which binary, and for how many samples. */
#pragma once

#include "profile/jit_runtimes.h"
#include "profile/language.h"
#include "profile/snapshot_size.h"

enum problem {
    PROBLEM_MISSING,
    PROBLEM_MISMATCH,
    PROBLEM_TRUNCATED,
    PROBLEM_NO_RULE,
    PROBLEM_BAD_MEMORY,
    PROBLEM_NO_FRAME_POINTERS,
    PROBLEM_LEAF_GAP,
    PROBLEM_NO_LINK_REGISTER,
    PROBLEM_FRAME_LAYOUT,
    PROBLEM_DEPTH_LIMIT,
    PROBLEM_KERNEL_LIMIT,
    PROBLEM_LBR,
    PROBLEM_URETPROBE,
    PROBLEM_NOT_RECORDED,
    PROBLEM_UNMAPPED,
    PROBLEM_STRIPPED,
    PROBLEM_KERNEL_NAMES,
    PROBLEM_GENERATED_NAMES,
    PROBLEM_GENERATED_FRAMES,
    PROBLEM_LOST,
    PROBLEM_STACK_SWITCH,
    PROBLEM_SIGNAL_STACK,
    PROBLEM_UNTOUCHED_PAGE,
    PROBLEM_ARCHITECTURE,
    PROBLEM_SNAPSHOT_NOT_KEPT,
    PROBLEM_LOOK,
    PROBLEM_COUNT,
};

struct finding {
    enum problem problem;
    const struct jit_runtime *runtime; /* of generated code */
    struct binary *binary; /* null if no one binary is at fault; for generated code, the first process's */
    uint64_t samples;
    /* In samples. A short stack or an unnamed sampled function counts in full, and unnamed callers by their
     * part of the stack. */
    double cost;
    /* Of its commonest stack. */
    struct example {
        uint64_t samples;
        uint32_t stack;
        char *last_function;
        enum language language; /* of the innermost frame that is not C's */
        enum arch arch;
    } example;
};

struct binary_use {
    struct binary *binary;
    uint64_t samples;         /* with a frame in it */
    uint64_t unnamed_samples; /* with a frame in it that has no name */
};

struct diagnosis {
    ARRAY(struct finding) findings;     /* most costly first */
    ARRAY(struct binary_use) binaries;  /* most used first */
    uint64_t frames_via[UINT8_MAX + 1]; /* frames of all samples, gaps apart, by what gave them */
    struct snapshot_advice snapshots;
    uint32_t chain_limit; /* kernel.perf_event_max_stack, where chains reached it */
};

struct examination;

struct examination *examination_create(void);
void examination_destroy(struct examination *examination);

/* One that comes without its frames is left out of `frames_via`. */
void examination_add(struct examination *examination, const struct resolved_sample *sample);

/* Once, after the last sample. The result lives as long as the examination. */
const struct diagnosis *examination_conclude(struct examination *examination, const struct resolver *resolver,
                                             struct warnings *warnings);
