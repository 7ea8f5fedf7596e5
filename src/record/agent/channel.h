/* What `unspool record --ssh` and the recorder on the board say to each other, over ssh's standard input and
 * output. A packet is a u32 kind, a u32 size and a payload. Numbers are little-endian. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#include <poll.h>

/* With this as its one argument, the recorder is the agent. The number is the protocol's version. */
#define AGENT_ARGUMENT "--agent=1"

enum packet_kind {
    PACKET_PING, /* both ways, so that silence means a dead link */

    /* To the board. */
    PACKET_START,        /* the recorder's arguments, each with a zero byte */
    PACKET_INPUT,        /* for the command; empty at the end */
    PACKET_CLOSE_OUTPUT, /* nobody reads the command's output any more */
    PACKET_STOP,         /* u64: SIGINT or SIGTERM */
    PACKET_WANT,         /* u64 pid, u64 inode, u64 size of the build-id, the build-id, the path */
    PACKET_GET,          /* the file that was offered last */

    /* From the board. */
    PACKET_STREAM, /* of the recording, in the pipe format */
    PACKET_OUTPUT,
    PACKET_ERRORS,
    PACKET_INPUT_TAKEN, /* u64: how many bytes */
    PACKET_ENDED,       /* u64: the exit status */
    PACKET_OFFER,       /* u64 size, buildid_cache_id_of() the file */
    PACKET_REFUSAL,     /* text, in place of an offer or a piece */
    PACKET_PIECE,       /* the next bytes of the file, as one zstd frame */

    /* From the host's fetcher. */
    PACKET_NOTE,   /* text for the user */
    PACKET_SERVED, /* u64: the stream needs no more files up to this position */
};

enum {
    MAX_PACKET_SIZE = 4 << 20, /* above the kernel's usual limit for a command line */
    PIECE_SIZE = 128 << 10,
    INPUT_WINDOW = 256 << 10, /* of PACKET_INPUT that may be under way */
    AGENT_PROGRAM_DESCRIPTOR = 4,
};

/* In milliseconds. */
enum {
    PING_GAP = 1000,
    SILENCE_LIMIT = 60000,
};

struct packet {
    uint32_t kind;
    struct span payload;
};

/* Set the two descriptors, which stay the caller's, and zero the rest. */
struct channel {
    int input, output;
    struct buffer received, unsent;
    size_t taken;                   /* of `received` */
    uint64_t last_heard, last_ping; /* by channel_clock() */
    bool is_closed;                 /* nothing more will come */
    bool is_damaged;                /* what came was no packet */
};

void channel_deinit(struct channel *channel);
uint64_t channel_clock(void);

/* These only queue. */
void channel_send(struct channel *channel, enum packet_kind kind, struct span payload);
void channel_send_number(struct channel *channel, enum packet_kind kind, uint64_t number);
void channel_ping_if_due(struct channel *channel);

/* Fills two watches, for poll() and then channel_transfer(), which does not wait. */
void channel_watch(const struct channel *channel, bool wants_packets, struct pollfd *watches);
void channel_transfer(struct channel *channel, const struct pollfd *watches);

/* The next whole packet that has come. It is valid until the next transfer. */
bool channel_next(struct channel *channel, struct packet *packet);
/* Both wait, and are false once the channel is closed. */
bool channel_await(struct channel *channel, struct packet *packet);
bool channel_flush(struct channel *channel);

void packet_append_number(struct buffer *payload, uint64_t number);
/* The payload's first number; zero if it has none. */
uint64_t packet_number(const struct packet *packet);
