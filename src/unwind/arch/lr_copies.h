/* For the hooks of architectures with a link register: code that keeps it elsewhere than in a frame. */
#pragma once

#include "unwind/analysis/hooks.h"

/* A `keeps_lr` hook. clang -Oz moves repeated code out into OUTLINED_FUNCTION_N, and calls that without
 * regard to frames or tables. The instruction after such a call puts lr back. */
unsigned find_lr_restored_at(const struct code *code, struct position return_address);

/* Makes the current instruction a return, if it jumps to a copy of lr. Hand-written code keeps one across
 * calls of its own helpers, as in FFmpeg's and x264's NEON functions. */
void notice_return_by_copy(struct explorer *explorer);
