/* A child process that resolves a copy of the stream, and so learns which binaries the samples touch. It asks
 * for those that this host lacks, in packets that its parent passes on. */
#pragma once

#include "record/agent/channel.h"
#include "record/cache/buildid_cache.h"
#include "record/options.h"

#include <sys/types.h>

/* A zeroed one has ended. Positions count from the start of the stream. */
struct fetcher {
    pid_t pid;
    struct channel channel;
    int stream; /* -1 once all has been fed */
    uint64_t fed, served;
};

/* Before anything else is opened, which it would inherit. */
bool fetcher_start(struct fetcher *fetcher, const struct buildid_cache *cache,
                   const struct record_options *options, struct error *error);
void fetcher_end(struct fetcher *fetcher);

/* As much of `bytes` as it takes without waiting. */
void fetcher_feed(struct fetcher *fetcher, struct span bytes);
void fetcher_end_stream(struct fetcher *fetcher);
