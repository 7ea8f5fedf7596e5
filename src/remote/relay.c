#include "remote/relay.h"

#include "base/memory.h"

#include <signal.h>

enum {
    WATCH_SIGNALS,
    WATCH_READER,
    WATCH_FEED,
    WATCH_LINK,
    WATCH_FETCHER = WATCH_LINK + 2,
    WATCH_CONSOLE = WATCH_FETCHER + 2,
    WATCH_COUNT = WATCH_CONSOLE + CONSOLE_WATCHES
};

enum {
    MAX_HELD = 256 << 20,
    MAX_UNREAD_ANSWERS = 1 << 20,
};

/* In milliseconds. */
enum {
    TICK = 100,
    FEED_GAP = 1000,
    QUIET_START = 10000, /* fetching loads the board, so a short recording is left to end first */
};

void relay_deinit(struct relay *relay)
{
    fetcher_end(&relay->fetcher);
    transcriber_deinit(&relay->transcriber);
    buffer_deinit(&relay->held);
}

static uint64_t stream_size(const struct relay *relay)
{
    return relay->held_from + relay->held.size;
}

static struct span held_between(const struct relay *relay, uint64_t start, uint64_t end)
{
    return span_slice(buffer_span(&relay->held), start - relay->held_from, end - start);
}

static bool is_stream_over(const struct relay *relay)
{
    return relay->has_ended || relay->has_lost_link;
}

static void ask_to_stop(struct relay *relay, int signal)
{
    relay->has_asked_to_stop = true;
    channel_send_number(&relay->ssh.link, PACKET_STOP, (uint64_t)signal);
}

static void give_up_fetching(struct relay *relay, const char *why)
{
    if (relay->fetcher.pid && relay->transcriber.has_begun) {
        char *text = format_string("some binaries may not have been fetched: %s", why);
        console_tell(&relay->console, span_of_string(text));
        free(text);
    }
    fetcher_end(&relay->fetcher);
}

static void lose_link(struct relay *relay, const char *how)
{
    relay->has_lost_link = true;
    fail(&relay->link_error, "the link to %s %s", relay->ssh.host, how);
    give_up_fetching(relay, relay->link_error.message);
}

static void follow_signals(struct relay *relay)
{
    const int signal = signals_take(relay->stop.signals);
    if (!signal)
        return;
    relay->stop.signal = signal;
    relay->ssh.link.last_heard = channel_clock();
    if (relay->has_ended)
        give_up_fetching(relay, "stopped");
    else if (++relay->interrupts < 3)
        ask_to_stop(relay, signal);
    else
        lose_link(relay, "was given up");
}

static void take_from_board(struct relay *relay, const struct packet *packet)
{
    switch (packet->kind) {
    case PACKET_STREAM:
        if (!relay->has_ended)
            buffer_append(&relay->held, packet->payload.data, packet->payload.size);
        break;
    case PACKET_OUTPUT:
    case PACKET_ERRORS:
    case PACKET_INPUT_TAKEN:
        console_take(&relay->console, packet);
        break;
    case PACKET_ENDED:
        relay->has_ended = true;
        relay->exit_status = (int)MIN(packet_number(packet), UINT8_MAX);
        relay->console.forwards_input = false;
        break;
    case PACKET_OFFER:
    case PACKET_REFUSAL:
    case PACKET_PIECE:
        if (relay->fetcher.pid)
            channel_send(&relay->fetcher.channel, packet->kind, packet->payload);
        break;
    default:
        break;
    }
}

static void follow_link(struct relay *relay, const struct pollfd *watches)
{
    static const uint64_t limits[] = {SILENCE_LIMIT, 10000, 3000}; /* by how often the user asked to stop */
    struct channel *link = &relay->ssh.link;
    if (relay->has_lost_link)
        return;
    channel_transfer(link, watches);
    for (struct packet packet; channel_next(link, &packet);)
        take_from_board(relay, &packet);
    channel_ping_if_due(link);
    if (link->is_closed)
        lose_link(relay, link->is_damaged ? "carried what is not the recorder's" : "was lost");
    else if (channel_clock() > link->last_heard + limits[relay->interrupts])
        lose_link(relay, "has gone silent");
}

static void follow_fetcher(struct relay *relay, const struct pollfd *watches)
{
    struct fetcher *fetcher = &relay->fetcher;
    if (!fetcher->pid)
        return;
    channel_transfer(&fetcher->channel, watches);
    for (struct packet packet; channel_next(&fetcher->channel, &packet);) {
        if (packet.kind == PACKET_NOTE) {
            console_tell(&relay->console, packet.payload);
        } else if (packet.kind == PACKET_SERVED) {
            fetcher->served = MIN(packet_number(&packet), fetcher->fed);
            relay->next_feed = 0;
        } else {
            channel_send(&relay->ssh.link, packet.kind, packet.payload);
        }
    }
    if (fetcher->channel.is_closed && fetcher->stream < 0)
        fetcher_end(fetcher);
    else if (fetcher->channel.is_closed)
        give_up_fetching(relay, "the recording could not be followed");
    else if (relay->held.size > MAX_HELD)
        give_up_fetching(relay, "the recording grows faster than they come");
}

/* In bursts, since it tells how far it has got only when it finds nothing to read. */
static void feed_fetcher(struct relay *relay)
{
    struct fetcher *fetcher = &relay->fetcher;
    if (!fetcher->pid || fetcher->stream < 0)
        return;
    if (relay->feed_limit < stream_size(relay) && (relay->has_ended || channel_clock() >= relay->next_feed)) {
        relay->feed_limit = stream_size(relay);
        relay->next_feed = channel_clock() + FEED_GAP;
    }
    if (fetcher->fed < relay->feed_limit)
        fetcher_feed(fetcher, held_between(relay, fetcher->fed, relay->feed_limit));
    if (relay->has_ended && fetcher->fed == stream_size(relay))
        fetcher_end_stream(fetcher);
}

/* A stream's reader seeks a binary once, at its first sample: by then it has to be here. */
static uint64_t passable(const struct relay *relay)
{
    return relay->fetcher.pid && record_output_is_stream(relay->transcriber.output) ? relay->fetcher.served
                                                                                    : stream_size(relay);
}

static void pass_stream(struct relay *relay)
{
    struct transcriber *transcriber = &relay->transcriber;
    const uint64_t end = MAX(passable(relay), relay->passed);
    if (!relay->has_lost_output)
        relay->has_lost_output =
            !transcriber_add(transcriber, held_between(relay, relay->passed, end), &relay->output_error) ||
            (transcriber->has_begun && !relay->has_ended &&
             !record_output_pump(transcriber->output, &relay->output_error));
    relay->passed = end;
    if (!relay->has_asked_to_stop && (relay->has_lost_output || record_output_is_full(transcriber->output)))
        ask_to_stop(relay, SIGTERM);
}

static void drop_used(struct relay *relay)
{
    const uint64_t used = relay->fetcher.pid ? MIN(relay->fetcher.fed, relay->passed) : relay->passed;
    if (used - relay->held_from < relay->held.size / 2)
        return;
    buffer_drop_front(&relay->held, (size_t)(used - relay->held_from));
    relay->held_from = used;
}

/* Once the recorder was asked to stop, little more can come, and its end has to be heard. */
static bool is_congested(const struct relay *relay, bool is_writing)
{
    return relay->fetcher.channel.unsent.size > MAX_UNREAD_ANSWERS ||
           (!relay->has_asked_to_stop &&
            (console_is_congested(&relay->console) ||
             (is_writing && record_output_is_congested(relay->transcriber.output))));
}

static void turn(struct relay *relay, bool is_writing)
{
    const struct fetcher *fetcher = &relay->fetcher;
    feed_fetcher(relay);
    struct pollfd watches[WATCH_COUNT];
    for (size_t i = 0; i < WATCH_COUNT; i++)
        watches[i] = (struct pollfd){.fd = -1};
    watches[WATCH_SIGNALS] = (struct pollfd){relay->stop.signals, POLLIN, 0};
    if (is_writing && relay->transcriber.has_begun && !relay->has_lost_output && !relay->has_ended)
        watches[WATCH_READER] = record_output_watch(relay->transcriber.output);
    if (fetcher->pid && fetcher->fed < relay->feed_limit)
        watches[WATCH_FEED] = (struct pollfd){fetcher->stream, POLLOUT, 0};
    if (fetcher->pid)
        channel_watch(&fetcher->channel, true, watches + WATCH_FETCHER);
    channel_watch(&relay->ssh.link, !is_congested(relay, is_writing), watches + WATCH_LINK);
    console_watch(&relay->console, watches + WATCH_CONSOLE);
    poll(watches, WATCH_COUNT, TICK);

    follow_signals(relay);
    follow_link(relay, watches + WATCH_LINK);
    follow_fetcher(relay, watches + WATCH_FETCHER);
    console_transfer(&relay->console, watches + WATCH_CONSOLE, &relay->ssh.link);
    if (is_writing)
        pass_stream(relay);
    drop_used(relay);
}

void relay_record(struct relay *relay)
{
    struct buffer words = {0};
    for (char **word = relay->options->arguments; *word; word++)
        buffer_append(&words, *word, strlen(*word) + 1);
    channel_send(&relay->ssh.link, PACKET_START, buffer_span(&words));
    buffer_deinit(&words);
    if (!relay->console.forwards_input)
        channel_send(&relay->ssh.link, PACKET_INPUT, (struct span){0});
    if (!record_output_is_stream(relay->transcriber.output))
        relay->next_feed = channel_clock() + QUIET_START;
    while (!is_stream_over(relay) || relay->passed < stream_size(relay))
        turn(relay, true);
}

void relay_fetch_rest(struct relay *relay)
{
    while (relay->fetcher.pid)
        turn(relay, false);
}
