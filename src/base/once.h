/* Lazy set-up that threads share:  if (once_begin(&once)) { set up; once_end(&once); }
 * Afterwards the result is visible to the caller, whichever thread made it. A zeroed `once` has not run. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct once {
    atomic_bool done;
    pthread_mutex_t lock; /* Linux C libraries define PTHREAD_MUTEX_INITIALIZER as zeroes */
};

static inline bool once_is_done(const struct once *once)
{
    return atomic_load_explicit(&once->done, memory_order_acquire);
}

static inline bool once_begin(struct once *once)
{
    if (once_is_done(once))
        return false;
    pthread_mutex_lock(&once->lock);
    if (!once_is_done(once))
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

static inline void once_end(struct once *once)
{
    atomic_store_explicit(&once->done, true, memory_order_release);
    pthread_mutex_unlock(&once->lock);
}
