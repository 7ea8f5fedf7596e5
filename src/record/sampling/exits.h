/* Tells when the threads that were attached to have ended. A zeroed watch has none.
 *
 * An event hangs up when its thread and all that inherited it are gone. But to poll one takes the pending
 * wake-up of its ring buffer, so these are idle events that share a ring without room. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct exit_watch {
    ARRAY(int) descriptors; /* the first owns the ring */
    size_t first_alive;
    void *ring;
};

/* `cpu` is online, and the same in each call. Leaves errno set. */
bool exit_watch_add(struct exit_watch *watch, int tid, bool with_children, int cpu);
void exit_watch_deinit(struct exit_watch *watch);

/* A descriptor that hangs up when one more thread has ended; -1 once every one has. */
int exit_watch_next(struct exit_watch *watch);
