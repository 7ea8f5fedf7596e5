/* The most recent part of a recording, in memory. It is a queue of pieces, each an epoch that is compressed
 * on its own: the oldest can be dropped, and the others written out as they are. */
#pragma once

#include "record/output/output_file.h"
#include "record/output/sideband.h"

/* Holds up to `size` bytes of output. Borrows `sideband`, and starts its epochs. */
struct window *window_create(size_t size, int compression_level, struct sideband *sideband);
void window_destroy(struct window *window);

/* After sideband_note() of the same record. */
void window_add(struct window *window, const struct span *pieces, size_t count);

/* Writes what it holds, after all that this depends on. */
void window_write(struct window *window, struct output_file *file);
/* Forgets what was just written. */
void window_clear(struct window *window);
