/* Tells the user what was written. Signals are blocked by then, so no message may wait for ever. */
#pragma once

#include "record/output/output.h"

struct reporter {
    const char *name; /* of the program */
    bool is_quiet;
};

/* A written_listener, whose context is a reporter. It says nothing while standard error is full. */
void report_file(void *reporter, const struct written_file *file, const struct error *failure);

/* Tells a user at a terminal what SIGUSR2 will do, if anything. */
void report_switch_signal(const char *name, const struct record_options *options);

/* Waits for room on standard error. If the user will not wait, later messages are thrown away. */
void report_await_reader(struct stop_request *stop);
