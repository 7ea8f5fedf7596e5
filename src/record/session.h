/* One recording, from the first system call to the command's exit status. */
#pragma once

#include "record/capture/capture.h"
#include "record/sampling/hotplug.h"
#include "record/sampling/schedule.h"
#include "record/system/child.h"
#include "record/waits/watch.h"

struct session {
    const struct record_options *options;
    struct child child;
    struct plan plan;
    struct rings rings;
    struct counters counters;
    struct schedule schedule;
    struct hotplug hotplug;
    struct record_output *output;
    struct capture capture;
    struct wait_watch *waits; /* may be null */
    struct stop_request stop;
};

/* Does all but let the command run. `session` must not move, and always needs session_deinit(). */
bool session_init(struct session *session, const struct record_options *options, struct warnings *warnings,
                  struct error *error);
void session_deinit(struct session *session);

/* Until the command or the recorded threads end, a signal arrives, or the output is full or fails. */
bool session_record(struct session *session, struct error *error);

/* Ends the command if it still runs. Returns its exit status; zero if there is none, or if it was stopped. */
int session_end_command(struct session *session);
