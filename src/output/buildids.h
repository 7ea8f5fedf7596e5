/* The binaries that a profile's stacks touch, as lines of "build-id path". Reads no symbol. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* After profile_run(). Sorted by path. */
void buildids_write(const struct profile *profile, struct buffer *out);
