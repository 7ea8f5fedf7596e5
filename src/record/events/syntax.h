/* What -e takes, in perf's syntax:
 *
 *   cycles:u   r11   sched:sched_*   mem:0x601040/8:w   cpu/event=0x3c,period=9973/k   {cycles,faults}:S */
#pragma once

#include "base/error.h"
#include "record/events/choice.h"

/* Appends the events of a list with commas. Tracepoints and event sources are looked up on this machine. */
bool events_parse(const char *list, event_choices *events, struct error *error);

/* As perf would print it, with its modifiers. */
void event_choice_format(const struct event_choice *choice, char *name, size_t room);
