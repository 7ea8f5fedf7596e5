/* Turns a stream without end into slices, in bounded memory, and never waits for it once it has begun. */
#pragma once

#include "live/slice.h"

enum feed_state {
    FEED_WAITS,    /* read on when the input is readable */
    FEED_HAS_MORE, /* it broke off, to give others a turn */
    FEED_ENDED,
    FEED_FAILED,
};

/* Waits for the stream's header. What the options point to is borrowed. */
struct feed *feed_open(const struct resolver_options *options, const struct symbol_options *names,
                       struct warnings *warnings, struct error *error);
void feed_close(struct feed *feed);

enum feed_state feed_read(struct feed *feed, struct error *error);
/* What has been read since the last time. The caller owns it. */
struct slice feed_take_slice(struct feed *feed);

const struct resolver *feed_resolver(const struct feed *feed);
