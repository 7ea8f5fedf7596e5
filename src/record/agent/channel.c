#include "record/agent/channel.h"

#include "base/clock.h"
#include "base/file.h"

#include <endian.h>
#include <errno.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10
};

void channel_deinit(struct channel *channel)
{
    buffer_deinit(&channel->received);
    buffer_deinit(&channel->unsent);
}

uint64_t channel_clock(void)
{
    return clock_milliseconds();
}

void packet_append_number(struct buffer *payload, uint64_t number)
{
    number = htole64(number);
    buffer_append(payload, &number, sizeof number);
}

uint64_t packet_number(const struct packet *packet)
{
    struct cursor cursor = cursor_little_endian(packet->payload);
    return cursor_u64(&cursor);
}

void channel_send(struct channel *channel, enum packet_kind kind, struct span payload)
{
    packet_append_number(&channel->unsent, (uint64_t)payload.size << 32 | kind);
    buffer_append(&channel->unsent, payload.data, payload.size);
}

void channel_send_number(struct channel *channel, enum packet_kind kind, uint64_t number)
{
    number = htole64(number);
    channel_send(channel, kind, (struct span){(const uint8_t *)&number, sizeof number});
}

void channel_ping_if_due(struct channel *channel)
{
    if (channel->unsent.size || channel_clock() < channel->last_ping + PING_GAP)
        return;
    channel->last_ping = channel_clock();
    channel_send(channel, PACKET_PING, (struct span){0});
}

void channel_watch(const struct channel *channel, bool wants_packets, struct pollfd *watches)
{
    watches[0] = (struct pollfd){wants_packets && !channel->is_closed ? channel->input : -1, POLLIN, 0};
    watches[1] = (struct pollfd){channel->unsent.size ? channel->output : -1, POLLOUT, 0};
}

void channel_transfer(struct channel *channel, const struct pollfd *watches)
{
    /* What the other end has sent before it went is still to be read. */
    if (watches[1].revents && !file_write_ready(channel->output, &channel->unsent))
        channel->unsent.size = 0;
    if (watches[0].revents || watches[0].fd < 0) /* silence counts only while it is listened to */
        channel->last_heard = channel_clock();
    if (!watches[0].revents)
        return;
    buffer_drop_front(&channel->received, channel->taken);
    channel->taken = 0;
    const ssize_t size = read(channel->input, buffer_extend(&channel->received, READ_SIZE), READ_SIZE);
    channel->received.size -= READ_SIZE - (size_t)MAX(size, 0);
    channel->is_closed = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
}

bool channel_next(struct channel *channel, struct packet *packet)
{
    struct cursor cursor = cursor_little_endian(span_from(buffer_span(&channel->received), channel->taken));
    packet->kind = cursor_u32(&cursor);
    const uint32_t size = cursor_u32(&cursor);
    if (packet->kind > PACKET_SERVED || size > MAX_PACKET_SIZE)
        channel->is_closed = channel->is_damaged = true;
    packet->payload = cursor_take(&cursor, size);
    if (cursor.failed || channel->is_damaged)
        return false;
    channel->taken += cursor.position;
    return true;
}

static bool wait_and_transfer(struct channel *channel)
{
    if (channel->is_closed)
        return false;
    struct pollfd watches[2];
    channel_watch(channel, true, watches);
    poll(watches, 2, -1);
    channel_transfer(channel, watches);
    return true;
}

bool channel_await(struct channel *channel, struct packet *packet)
{
    while (!channel_next(channel, packet))
        if (!wait_and_transfer(channel))
            return false;
    return true;
}

bool channel_flush(struct channel *channel)
{
    while (channel->unsent.size && wait_and_transfer(channel))
        ;
    return !channel->is_closed;
}
