/* Rewrites a recording with finished call chains in place of registers and stack bytes. */
#pragma once

#include "base/sink.h"
#include "resolve/resolver.h"

/* Writes a file's format to a seekable sink, and a pipe's to any other. `compression_level` is zstd's, or
 * zero. The resolver must keep groups whole, and give its other records too. */
struct inject *inject_create(const struct resolver *resolver, int compression_level, struct sink *sink);
void inject_destroy(struct inject *inject);

/* These two fail when the sink does. */
bool inject_add_sample(struct inject *inject, const struct resolved_sample *sample, struct error *error);
bool inject_add_record(struct inject *inject, const struct record *record, struct error *error);
void inject_flush(struct inject *inject);
/* A failed write shows when the sink is committed. */
void inject_finish(struct inject *inject, struct warnings *warnings);
