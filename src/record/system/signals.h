/* Signals as something to poll for. They stay blocked until the program exits. */
#pragma once

#include "base/error.h"

/* A descriptor that is readable when the user asks to stop or a child ends; -1 on failure. From then on a
 * closed pipe or a limit on file size fails a write instead of ending the program. */
int signals_open(struct error *error);

/* Takes all that are pending. Returns the last one that asks to stop, or zero. */
int signals_take(int descriptor);

/* The same for SIGUSR2 alone, which asks for a new file. */
int signals_open_switch(struct error *error);

struct stop_request {
    int signals; /* from signals_open() */
    int signal;  /* with which the user has asked to stop, or zero */
};

/* Waits until `descriptor` can be written. False if the user has asked to stop, and then either asks again or
 * sees two seconds pass. */
bool signals_await_room(struct stop_request *stop, int descriptor);
