#include "remote/console.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <unistd.h>

enum {
    READ_SIZE = 32 << 10,
    MAX_BACKLOG = 256 << 10,
};

static void drain(struct buffer *pending, int descriptor, struct stop_request *stop)
{
    while (pending->size && signals_await_room(stop, descriptor) && file_write_ready(descriptor, pending))
        ;
    buffer_deinit(pending);
}

void console_deinit(struct console *console, struct stop_request *stop)
{
    drain(&console->output, STDOUT_FILENO, stop);
    drain(&console->errors, STDERR_FILENO, stop);
}

void console_take(struct console *console, const struct packet *packet)
{
    if (packet->kind == PACKET_INPUT_TAKEN) {
        console->input_under_way -= MIN(packet_number(packet), console->input_under_way);
        return;
    }
    const bool is_output = packet->kind == PACKET_OUTPUT && !console->keeps_off_output;
    buffer_append(is_output ? &console->output : &console->errors, packet->payload.data,
                  packet->payload.size);
}

void console_tell(struct console *console, struct span text)
{
    char *line = copy_bytes(text.data, text.size);
    buffer_printf(&console->errors, "%s: ", console->name);
    buffer_append_printable(&console->errors, line);
    buffer_append_char(&console->errors, '\n');
    free(line);
}

bool console_is_congested(const struct console *console)
{
    return console->output.size + console->errors.size > MAX_BACKLOG;
}

/* Reading its terminal would stop a job in the background. */
static bool may_read_input(const struct console *console)
{
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return console->forwards_input && console->input_under_way < INPUT_WINDOW &&
           (foreground < 0 || foreground == getpgrp());
}

void console_watch(const struct console *console, struct pollfd *watches)
{
    watches[0] = (struct pollfd){may_read_input(console) ? STDIN_FILENO : -1, POLLIN, 0};
    watches[1] = (struct pollfd){console->output.size ? STDOUT_FILENO : -1, POLLOUT, 0};
    watches[2] = (struct pollfd){console->errors.size ? STDERR_FILENO : -1, POLLOUT, 0};
}

static void forward_input(struct console *console, struct channel *link)
{
    uint8_t bytes[READ_SIZE];
    const ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    const struct span input = {bytes, (size_t)MAX(size, 0)};
    channel_send(link, PACKET_INPUT, input);
    console->input_under_way += input.size;
    console->forwards_input = size > 0;
}

void console_transfer(struct console *console, const struct pollfd *watches, struct channel *link)
{
    if (watches[0].revents && may_read_input(console))
        forward_input(console, link);
    if (!file_write_ready(STDOUT_FILENO, &console->output)) {
        console->output.size = 0;
        channel_send(link, PACKET_CLOSE_OUTPUT, (struct span){0});
    }
    if (!file_write_ready(STDERR_FILENO, &console->errors))
        console->errors.size = 0;
}
