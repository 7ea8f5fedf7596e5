/* The recorded command: a child that waits to be released, so that its first instruction is sampled. */
#pragma once

#include "base/error.h"
#include "base/shell_status.h"

#include <sys/types.h>

enum {
    STATUS_CANNOT_EXECUTE = 126, /* as shells have them */
    STATUS_NOT_FOUND = 127,
};

/* exec succeeds although a library is missing, or the interpreter that `env` is to find. */
static inline bool is_failure_to_start(int exit_status)
{
    return exit_status == STATUS_NOT_FOUND || exit_status == STATUS_CANNOT_EXECUTE;
}

/* A zeroed child stands for no command. */
struct child {
    pid_t pid;
    const char *name;
    int channel; /* a byte on it releases the child; exec closes it, or else errno comes back */
    bool is_waiting, has_ended;
    int exit_status; /* as a shell would give it */
};

/* It does not get the descriptor `recording`, unless that is -1. If that is standard output, what it prints
 * there goes to standard error. */
bool child_prepare(struct child *child, char *const *arguments, int recording, struct error *error);
/* Returns once the command runs. On failure the child has ended, and has an exit status. */
bool child_release(struct child *child, struct error *error);
/* Ends a child that was never released. */
void child_deinit(struct child *child);

/* Does not wait. */
bool child_has_ended(struct child *child);
