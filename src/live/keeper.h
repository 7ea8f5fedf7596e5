/* Runs the recorder under a process that ends it, and all that it started, however this program ends.
 *
 * The keeper adopts orphans, and takes its orders through a socket, whose closing is the order to end. So not
 * even SIGKILL leaves a command running or stopped. A daemon that starts a session of its own is let go. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct keeper_options {
    int (*run)(char **arguments); /* in a new process; returns its exit status */
    char **arguments;
    bool hides_input;    /* its standard input is /dev/null */
    bool takes_errors;   /* its standard error is a pipe */
    bool hides_terminal; /* it cannot open /dev/tty, and gets no signal from the keyboard */
};

struct keeper {
    pid_t pid;
    int orders;
    int output, errors; /* the recorder's; the caller reads and closes them. `errors` may be -1. */
};

/* While the program has one thread. */
bool keeper_start(struct keeper *keeper, const struct keeper_options *options, struct error *error);

/* Stops or continues all of the processes. */
void keeper_pause(const struct keeper *keeper, bool is_paused);
/* Sends SIGTERM to the recorder, then to what is left, and at last SIGKILL. Does not wait. */
void keeper_dismiss(const struct keeper *keeper);
/* `keeper->orders` is readable when this would not wait. Returns the recorder's exit status. */
int keeper_finish(struct keeper *keeper);
