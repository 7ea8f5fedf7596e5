/* The course of `top`: reads a stream as it comes, and shows its latest part again and again. */
#pragma once

#include "cli/command.h"
#include "output/report/options.h"
#include "screen/screen.h"

struct watch_plan {
    const struct report_options *printed, *browsed; /* the second is null without a screen */
    uint64_t interval;                              /* milliseconds */
    size_t intervals;                               /* that a table covers */
    const char *subject;
    char **recorder_arguments; /* null if the stream is on standard input */
    bool asks_at_terminal;     /* the recorder may, as ssh does for a password */
};

/* Prints tables if `screen` is null, and closes it otherwise. Returns the command's status if that ended. */
int watching_run(const struct invocation *invocation, const struct watch_plan *plan, struct screen *screen);
