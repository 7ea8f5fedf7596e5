#include "record/session.h"

#include "base/file.h"
#include "record/system/machine.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    NICENESS = -10
};

/* In milliseconds. */
enum {
    GRACE = 200, /* for a command that got the user's Ctrl-C too */
    SURVEY_GAP = 1,
};

enum {
    WATCH_SIGNALS,
    WATCH_THREADS,
    WATCH_READER,
    WATCH_CONTROL,
    WATCH_FIRST_RING
};

bool session_init(struct session *session, const struct record_options *options, struct warnings *warnings,
                  struct error *error)
{
    *session = (struct session){.options = options, .stop.signals = -1};
    /* First, so that it inherits none of the recorder's descriptors, limits or blocked signals. */
    if (options->command && !child_prepare(&session->child, options->command,
                                           file_inherited(options->output, STDOUT_FILENO), error))
        return false;
    if (!schedule_init(&session->schedule, &options->sampling, &session->counters, error) ||
        !machine_run_in_real_time(options->sampling.realtime_priority, error) ||
        !plan_init(&session->plan, options, warnings, error) ||
        !rings_init(&session->rings, &session->plan, options->ring_size, error) ||
        !counters_init(&session->counters, options, &session->plan, &session->rings, session->child.pid,
                       error))
        return false;
    session->output = record_output_create(options, error);
    if (!session->output)
        return false;
    session->stop.signals = signals_open(error);
    if (session->stop.signals < 0)
        return false;
    capture_init(&session->capture, session->output, options, &session->counters, session->child.pid,
                 warnings);
    if (!record_output_begin(session->output, error))
        return false;
    /* Where allowed: on a busy machine the recorder must get its turn before the rings fill. */
    if (getpriority(PRIO_PROCESS, 0) > NICENESS)
        setpriority(PRIO_PROCESS, 0, NICENESS);
    session->waits = wait_watch_create(options, &session->counters, &session->rings, session->child.pid);
    if (!capture_start(&session->capture, &session->rings, error))
        return false;
    schedule_begin(&session->schedule, samples_command(options));
    return true;
}

void session_deinit(struct session *session)
{
    child_deinit(&session->child);
    capture_deinit(&session->capture);
    wait_watch_destroy(session->waits);
    record_output_destroy(session->output);
    schedule_deinit(&session->schedule);
    hotplug_deinit(&session->hotplug);
    counters_deinit(&session->counters);
    rings_deinit(&session->rings);
    plan_deinit(&session->plan);
    if (session->stop.signals >= 0)
        close(session->stop.signals);
}

static void follow_hotplug(struct session *session)
{
    if (!hotplug_find_stopped(&session->hotplug, &session->counters))
        return;
    backlog_hold(session->capture.backlog);
    if (hotplug_revive(&session->hotplug, &session->counters))
        capture_note_gap(&session->capture);
    backlog_release(session->capture.backlog);
}

/* Waits until there is work, or for `timeout`. False when the recording is over. */
static bool await_records(struct session *session, struct pollfd *watches, int timeout)
{
    if (wait_watch_is_surveying(session->waits)) {
        poll(NULL, 0, SURVEY_GAP);
        return true;
    }
    if (session->stop.signal) /* it was taken while the first messages waited for their reader */
        return false;
    if (is_attaching(session->options)) {
        watches[WATCH_THREADS].fd = counters_watch(&session->counters);
        if (watches[WATCH_THREADS].fd < 0)
            return false;
    }
    watches[WATCH_READER] = record_output_watch(session->output);
    watches[WATCH_CONTROL] = (struct pollfd){.fd = session->schedule.commands, .events = POLLIN};
    const bool is_congested = record_output_is_congested(session->output);
    for (size_t i = 0; i < rings_descriptor_count(&session->rings); i++)
        watches[WATCH_FIRST_RING + i] = (struct pollfd){
            is_congested ? -1 : capture_descriptor(&session->capture, &session->rings, i), POLLIN, 0};
    poll(watches, WATCH_FIRST_RING + rings_descriptor_count(&session->rings),
         schedule_timeout(&session->schedule,
                          session->capture.backlog ? timeout : rings_gap(&session->rings, timeout)));
    if (!schedule_follow(&session->schedule))
        return false;
    if (is_system_wide(session->options))
        follow_hotplug(session);
    if (!watches[WATCH_SIGNALS].revents)
        return true;
    session->stop.signal = signals_take(session->stop.signals);
    return !child_has_ended(&session->child) && !session->stop.signal;
}

static bool copy_until_over(struct session *session, struct error *error)
{
    struct pollfd *watches =
        allocate(WATCH_FIRST_RING + rings_descriptor_count(&session->rings), sizeof *watches);
    watches[WATCH_SIGNALS] = (struct pollfd){.fd = session->stop.signals, .events = POLLIN};
    watches[WATCH_THREADS].fd = -1;

    bool is_written = true;
    for (int gap = FIRST_DRAIN_GAP;
         is_written && !record_output_is_full(session->output) && await_records(session, watches, gap);
         gap = MIN(2 * gap, DRAIN_GAP)) {
        if (!record_output_is_congested(session->output))
            capture_drain(&session->capture, &session->rings);
        is_written = record_output_pump(session->output, error);
    }
    free(watches);
    return is_written;
}

static bool check_start(struct session *session, struct error *error)
{
    const int status = child_has_ended(&session->child) ? session->child.exit_status : 0;
    return !is_failure_to_start(status) || !record_output_is_on_probation(session->output) ||
           fail(error, "%s could not start (status %d), so %s is left as it was", session->child.name, status,
                session->options->output);
}

bool session_record(struct session *session, struct error *error)
{
    if (session->child.pid && !child_release(&session->child, error))
        return false;
    const bool is_written = copy_until_over(session, error);
    counters_stop(&session->counters);
    if (!is_written || !check_start(session, error))
        return false;
    capture_conclude(&session->capture, &session->rings);
    return record_output_finish(session->output, &session->stop, error);
}

/* False on a timeout, or when the user asks again to stop. */
static bool await_command(struct session *session, int timeout)
{
    struct pollfd signals = {.fd = session->stop.signals, .events = POLLIN};
    while (!child_has_ended(&session->child))
        if (poll(&signals, 1, timeout) == 0 || signals_take(session->stop.signals))
            return child_has_ended(&session->child);
    return true;
}

int session_end_command(struct session *session)
{
    struct child *child = &session->child;
    if (!child->pid || child->is_waiting)
        return child->exit_status;
    const bool is_terminated = !await_command(session, session->stop.signal == SIGINT ? GRACE : 0);
    if (is_terminated) {
        kill(child->pid, SIGTERM);
        if (!await_command(session, -1))
            return 0;
    }
    const int status = child->exit_status;
    const bool was_stopped = (session->stop.signal && status == STATUS_SIGNAL_BASE + session->stop.signal) ||
                             (is_terminated && status == STATUS_SIGNAL_BASE + SIGTERM);
    return was_stopped ? 0 : status;
}
