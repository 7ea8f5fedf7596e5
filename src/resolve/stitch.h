/* Completes stacks that outgrew their snapshot from what other samples of the same thread showed.
 *
 * A frame is known by its address and stack pointer. If every sample that saw past such a frame found the
 * same caller there, that caller is taken to be there in the others too. All samples are learned from before
 * any is completed, so that a second caller is known however late it shows. */
#pragma once

#include "process/sample_unwinder.h"

struct stitcher *stitcher_create(void);
void stitcher_destroy(struct stitcher *stitcher);

void stitcher_learn(struct stitcher *stitcher, const struct sample *sample, const struct unwound *unwound);

/* Adds what callers it can to a truncated stack, whose frames are then valid until the next call. False if it
 * added none and did not find the stack to be whole. */
bool stitcher_complete(struct stitcher *stitcher, const struct sample *sample, uint32_t max_stack,
                       struct unwound *unwound);
