/* Signals, for a program that must put things in order before it stops or ends. */
#pragma once

#include "base/error.h"

struct caught_signals {
    int end;             /* SIGINT, SIGTERM, SIGHUP or SIGQUIT, once one has come; else zero */
    bool asks_to_stop;   /* Ctrl-Z */
    bool asks_to_redraw; /* the terminal has a new size, or others had it while the program was stopped */
};

/* Returns a descriptor that is readable when there is something to take, or -1. After a signal that asks for
 * the end, the program has some seconds to comply; a second such signal ends it at once. */
int signals_catch(struct error *error);
/* Ctrl-Z too. Without this it stops the program as usual. */
void signals_catch_stop(void);
struct caught_signals signals_take_caught(void);

/* `last_act` runs in a signal handler when a signal is about to kill the program, as in a crash. */
void signals_set_last_act(void (*last_act)(void));

/* Stops the program as Ctrl-Z does, and returns when it is continued. */
void signals_stop_self(void);
/* Dies of the signal that asked for the end, so that the parent can tell. Returns if none did, and after
 * SIGINT, which is an ordinary way to quit. */
void signals_end_as_asked(void);
