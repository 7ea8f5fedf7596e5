/* Brings one binary from the board into this host's build-id cache, which checks it. */
#pragma once

#include "locate/binary_set.h"
#include "record/agent/channel.h"
#include "record/cache/buildid_cache.h"

/* Waits on `channel`. `size` is how many bytes were fetched: none if the cache had them already. */
bool download(struct channel *channel, const struct binary *binary, const struct target *target,
              struct buildid_cache *cache, uint64_t *size, struct error *error);
