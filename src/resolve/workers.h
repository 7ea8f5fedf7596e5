/* Threads that unwind batches, and give them back in the order in which they were handed in. One thread owns
 * the pool, and unwinds too whenever it would otherwise wait. */
#pragma once

#include "resolve/batch.h"

/* `jobs` counts the owner; zero suits the machine, up to `max_default_jobs` if that is set. Threads start
 * only once there is work for several. */
struct workers *workers_create(unsigned jobs, unsigned max_default_jobs);
/* Drops batches that were not taken back. */
void workers_destroy(struct workers *workers);

/* While no batch is out. Drops all that the threads have learnt of binaries and stacks. */
void workers_forget(struct workers *workers);

/* The batch to fill. It stays the same until it is handed in, which needs room. */
struct batch *workers_open_batch(struct workers *workers);
void workers_hand_in(struct workers *workers);
bool workers_have_room(const struct workers *workers);

/* The oldest batch that is out, unwound; null if there is none. It is valid until the next call. */
const struct batch *workers_take_back(struct workers *workers);
/* Releases what the batch that was taken back holds. */
void workers_recycle(struct workers *workers);
