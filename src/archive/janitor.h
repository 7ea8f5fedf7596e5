/* Removes a folder however the program ends, also by SIGKILL: a small child process waits for that.
 * libunspool, which may not fork, links its own in place of janitor.c. */
#pragma once

#include <sys/types.h>

struct janitor {
    const char *folder; /* borrowed */
    pid_t pid;
    int lifeline; /* it sets to work when this is closed */
};

/* Before any thread is started, and with all signals blocked. */
void janitor_start(struct janitor *janitor, const char *folder);
/* Leaves the folder as it is. */
void janitor_stop(struct janitor *janitor);
