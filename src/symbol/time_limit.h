/* Ends a library's computation that offers no way out, such as a demangler's on a damaged name. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Takes SIGVTALRM for the whole program, so it is for main() to call. Without it there is no limit. */
void time_limits_enable(void);

/* It must keep its state on the stack. It may allocate only where it soon looks at `is_late`, and must
 * then give up. */
typedef bool limited_work(void *context, const volatile sig_atomic_t *is_late);

/* What `work` returns; or false, once the thread has spent 0.2 s of processor time on it. */
bool time_limit_run(limited_work *work, void *context);
