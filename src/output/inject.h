/* Rewrites a recording with finished call chains in place of registers and stack bytes. */
#pragma once

#include "base/sink.h"
#include "resolve/resolver.h"

/* Writes a file's format to a seekable sink, and a pipe's to any other. `compression_level` is zstd's, or
 * zero. Sets the profile's handlers for records and pauses; run it with inject_add() and the result as its
 * context. */
struct inject *inject_create(struct resolver *resolver, int compression_level, struct sink *sink);
void inject_destroy(struct inject *inject);

sample_handler inject_add;
/* A failed write shows when the sink is committed. */
void inject_finish(struct inject *inject);
