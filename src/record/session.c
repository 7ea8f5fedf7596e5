#include "record/session.h"

#include "record/system/machine.h"
#include "record/system/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    NICENESS = -10
};

/* In milliseconds. */
enum {
    /* The rings are drained often at first, to meet even a short command while /proc still shows it. */
    FIRST_DRAIN_GAP = 5,
    DRAIN_GAP = 100,
    FLUSH_GAP = 400,
    GRACE = 200, /* for a command that got the user's Ctrl-C too */
};

enum {
    WATCH_SIGNALS,
    WATCH_THREADS,
    WATCH_READER,
    WATCH_FIRST_RING
};

static uint64_t milliseconds(void)
{
    return machine_nanoseconds(CLOCK_MONOTONIC) / 1000000;
}

static bool open_output(struct sink *output, const char *path, struct error *error)
{
    /* Private, as snapshots hold whatever the programs had on their stacks. */
    return sink_open_with(output, path, SINK_PRIVATE | SINK_KEEPS_OLD, error) &&
           (!isatty(output->descriptor) ||
            fail(error, "%s is a terminal: send the recording to a pipe or a file (with ssh, leave out -t)",
                 output->name));
}

static bool write_prologue(struct session *session, struct warnings *warnings, struct error *error)
{
    const struct record_options *options = session->options;
    const struct writer_options format = {.is_pipe = !sink_is_seekable(&session->output),
                                          .compression_level = options->compression_level,
                                          .early_features = true,
                                          .max_size = options->max_size};
    session->writer = writer_create(&format, &session->output.buffer);
    capture_init(&session->capture, session->writer, options, &session->counters, session->child.pid,
                 warnings);
    writer_flush(session->writer);
    if (writer_is_full(session->writer))
        return fail(error, "--max-size leaves no room for samples after the description of the machine");
    return sink_publish(&session->output, error); /* now, so that a killed recorder leaves its samples */
}

bool session_init(struct session *session, const struct record_options *options, struct warnings *warnings,
                  struct error *error)
{
    *session = (struct session){.options = options, .output.descriptor = -1, .signals = -1};
    /* First, so that it inherits none of the recorder's descriptors, limits or blocked signals. */
    if (options->command &&
        !child_prepare(&session->child, options->command, is_standard_output(options->output), error))
        return false;
    if (!plan_init(&session->plan, options, warnings, error) ||
        !rings_init(&session->rings, &session->plan, options->ring_size, error) ||
        !counters_init(&session->counters, options, &session->plan, &session->rings, session->child.pid,
                       error) ||
        !open_output(&session->output, options->output, error))
        return false;
    session->signals = signals_open(error);
    if (session->signals < 0 || !write_prologue(session, warnings, error))
        return false;
    /* Where allowed: on a busy machine the recorder must get its turn before the rings fill. */
    if (getpriority(PRIO_PROCESS, 0) > NICENESS)
        setpriority(PRIO_PROCESS, 0, NICENESS);
    if (!samples_command(options))
        counters_start(&session->counters);
    return true;
}

void session_deinit(struct session *session)
{
    child_deinit(&session->child);
    capture_deinit(&session->capture);
    writer_destroy(session->writer);
    sink_abandon(&session->output);
    counters_deinit(&session->counters);
    rings_deinit(&session->rings);
    plan_deinit(&session->plan);
    if (session->signals >= 0)
        close(session->signals);
}

/* Waits until there is work, or for `timeout`. False when the recording is over. */
static bool await_records(struct session *session, struct pollfd *watches, int timeout)
{
    if (is_attaching(session->options)) {
        watches[WATCH_THREADS].fd = counters_watch(&session->counters);
        if (watches[WATCH_THREADS].fd < 0)
            return false;
    }
    poll(watches, WATCH_FIRST_RING + session->rings.each.count, timeout);
    if (!watches[WATCH_SIGNALS].revents)
        return true;
    session->stop_signal = signals_take(session->signals);
    return !child_has_ended(&session->child) && !session->stop_signal;
}

static bool copy_until_over(struct session *session, struct error *error)
{
    struct pollfd *watches = allocate(WATCH_FIRST_RING + session->rings.each.count, sizeof *watches);
    watches[WATCH_SIGNALS] = (struct pollfd){.fd = session->signals, .events = POLLIN};
    watches[WATCH_THREADS].fd = -1;
    watches[WATCH_READER].fd = session->output.descriptor; /* idle tasks cause no write that could fail */
    for (size_t i = 0; i < session->rings.each.count; i++)
        watches[WATCH_FIRST_RING + i] = (struct pollfd){session->rings.each.items[i].descriptor, POLLIN, 0};

    bool is_written = true;
    uint64_t next_flush = milliseconds() + FLUSH_GAP;
    for (int gap = FIRST_DRAIN_GAP;
         is_written && !writer_is_full(session->writer) && await_records(session, watches, gap);
         gap = MIN(2 * gap, DRAIN_GAP)) {
        capture_drain(&session->capture, &session->rings);
        if (milliseconds() >= next_flush) {
            writer_flush(session->writer);
            next_flush = milliseconds() + FLUSH_GAP;
        }
        if (watches[WATCH_READER].revents)
            session->output.write_errno = EPIPE;
        is_written = sink_flush(&session->output) || sink_fail(&session->output, error);
    }
    free(watches);
    return is_written;
}

bool session_record(struct session *session, struct error *error)
{
    if (session->child.pid && !child_release(&session->child, error))
        return false;
    const bool is_written = copy_until_over(session, error);
    counters_stop(&session->counters);
    if (!is_written)
        return false;
    capture_drain(&session->capture, &session->rings);
    capture_conclude(&session->capture);
    const struct span header = writer_finish(session->writer);
    if (header.size)
        sink_patch(&session->output, 0, header);
    session->output_size = session->output.written + session->output.buffer.size;
    return sink_commit(&session->output, error);
}

/* False on a timeout, or when the user asks again to stop. */
static bool await_command(struct session *session, int timeout)
{
    struct pollfd signals = {.fd = session->signals, .events = POLLIN};
    while (!child_has_ended(&session->child))
        if (poll(&signals, 1, timeout) == 0 || signals_take(session->signals))
            return child_has_ended(&session->child);
    return true;
}

int session_end_command(struct session *session)
{
    struct child *child = &session->child;
    if (!child->pid || child->is_waiting)
        return child->exit_status;
    const bool is_terminated = !await_command(session, session->stop_signal == SIGINT ? GRACE : 0);
    if (is_terminated) {
        kill(child->pid, SIGTERM);
        if (!await_command(session, -1))
            return 0;
    }
    const int status = child->exit_status;
    const bool was_stopped = (session->stop_signal && status == STATUS_SIGNAL_BASE + session->stop_signal) ||
                             (is_terminated && status == STATUS_SIGNAL_BASE + SIGTERM);
    return was_stopped ? 0 : status;
}
