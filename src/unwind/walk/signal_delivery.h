/* To start a signal's handler, the kernel writes a frame and then sets sp, pc and the link register one by
 * one. A sample that falls in between has a mix of old and new registers, but the frame holds all the old
 * ones. */
#pragma once

#include "unwind/walk/frame_stack.h"

/* Whether sp points to such a frame while pc or the link register is still the one that it holds. If so,
 * `rule` leads to the interrupted code. */
bool find_half_delivered_signal(const struct frame_stack *stack, struct rule *rule);
