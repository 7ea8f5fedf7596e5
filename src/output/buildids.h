/* The binaries that a profile's stacks touch, as lines of "build-id path". Reads no symbol. */
#pragma once

#include "base/buffer.h"
#include "resolve/resolver.h"

/* After the last sample. Sorted by path. */
void buildids_write(const struct resolver *resolver, struct buffer *out);

/* The recording's own table instead, in its order. */
void buildids_write_table(const struct recording *recording, struct buffer *out);
