/* glibc's __libc_start_call_main and start_thread, and musl's start. Each calls through a pointer, never
 * returns, and ends its thread by a system call. Other code can do all that; but they also prepare the thread
 * for cancellation by _setjmp(), or set its signal mask. */
#pragma once

#include "unwind/analysis/explorer.h"

/* Whether the function from `start` to `end` is one of them. */
bool is_libc_starter(struct explorer *explorer, const struct code *code, struct position start, uint64_t end);
