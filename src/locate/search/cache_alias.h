/* How a recording finds, in the build-id cache, the copy of a file that has no build-id. */
#pragma once

#include "locate/binary_set.h"

/* A path that stands for that file in that recording alone, or null if nothing tells it from others. Free the
 * result. */
char *cache_alias_path(const char *cache, const struct binary_identity *file, const struct target *target);
