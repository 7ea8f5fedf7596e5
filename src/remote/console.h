/* This host's standard input, output and error, lent to the command on the board. Nothing here waits. */
#pragma once

#include "record/agent/channel.h"
#include "record/system/signals.h"

enum {
    CONSOLE_WATCHES = 3
};

/* Set the first three fields, and zero the rest. */
struct console {
    const char *name;      /* of the program */
    bool keeps_off_output; /* the recording goes there */
    bool forwards_input;
    uint64_t input_under_way;
    struct buffer output, errors;
};

/* Waits until all is written, unless the user wants to stop. */
void console_deinit(struct console *console, struct stop_request *stop);

/* PACKET_OUTPUT, PACKET_ERRORS or PACKET_INPUT_TAKEN. */
void console_take(struct console *console, const struct packet *packet);
/* A line of the program's own, in its place among the command's. */
void console_tell(struct console *console, struct span text);

bool console_is_congested(const struct console *console);
void console_watch(const struct console *console, struct pollfd *watches);
void console_transfer(struct console *console, const struct pollfd *watches, struct channel *link);
