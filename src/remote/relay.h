/* The host's end of a recording over ssh: one loop that passes packets between the link, the console, the
 * fetcher and the output. */
#pragma once

#include "remote/console.h"
#include "remote/fetcher.h"
#include "remote/ssh.h"
#include "remote/transcriber.h"

/* The caller sets up the first six fields, and zeroes the rest. */
struct relay {
    const struct record_options *options;
    struct ssh ssh;
    struct console console;
    struct fetcher fetcher;
    struct transcriber transcriber;
    struct stop_request stop;

    /* The part of the stream that the fetcher or the output has not had. Positions count from its start. */
    struct buffer held;
    uint64_t held_from, passed, feed_limit;
    uint64_t next_feed; /* by channel_clock() */

    unsigned interrupts;
    bool has_asked_to_stop;
    bool has_ended; /* the board's recorder has, with this: */
    int exit_status;
    bool has_lost_output, has_lost_link; /* each with its cause: */
    struct error output_error, link_error;
};

void relay_deinit(struct relay *relay);

/* Until the output has all of the stream that will come. The output is left to be finished. */
void relay_record(struct relay *relay);
/* Until the fetcher is done too. */
void relay_fetch_rest(struct relay *relay);
