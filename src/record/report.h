/* Tells the user how a recording goes. Signals are blocked by then, so no message may wait for ever. */
#pragma once

#include "base/warnings.h"
#include "record/output/output.h"

struct session;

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

/* Releases `warnings`. */
void report_warnings(const char *name, struct warnings *warnings, bool is_wanted);

/* For -v: what is asked of the kernel. */
void report_plan(const char *name, const struct session *session);

/* At the end: the snapshots that were kept, what was not sampled, and what was sampled but lost. */
void report_snapshots(const char *name, const struct session *session);
void report_gaps(const char *name, const struct session *session);
void report_losses(const char *name, const struct session *session);
