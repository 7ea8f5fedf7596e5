/* Exit statuses as shells have them. */
#pragma once

#include <sys/wait.h>

enum {
    STATUS_SIGNAL_BASE = 128,
};

/* What a shell makes of a status from wait(). */
static inline int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
