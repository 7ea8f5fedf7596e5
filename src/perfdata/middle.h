/* Where the records of a file may be parted, so that two threads can go through them. */
#pragma once

#include "perfdata/shard.h"

/* A place near the middle at which one of the kernel's records seems to start, or zero. It is a guess: it is
 * right only if a shard that ends there has no flaw. Compressed records are never parted. */
uint64_t guess_middle_record(const struct shard_source *source);
