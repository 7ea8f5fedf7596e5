#include "record/sampling/schedule.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_COMMAND_SIZE = 64
};

/* One that closes on exec was not inherited: the recorder has opened it for something else. */
static int copy_inherited(struct span digits)
{
    uint64_t number;
    if (parse_integer(digits, &number) && number <= INT_MAX && fcntl((int)number, F_GETFD) == 0)
        return fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

/* A FIFO is opened both ways, so that it neither waits for its other end nor hangs up between commands. */
static int open_channel(bool is_fifo, struct span name, struct error *error)
{
    char *path = copy_bytes(name.data, name.size);
    struct stat status;
    int descriptor = -1;
    if (is_fifo && stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
        fail(error, "--control: %s is no FIFO; make one with mkfifo", path);
    else if ((descriptor = is_fifo ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : copy_inherited(name)) < 0)
        fail_errno(error, "--control: cannot open %s%s", is_fifo ? "" : "descriptor ", path);
    free(path);
    return descriptor;
}

bool schedule_init(struct schedule *schedule, const struct sampling_options *options,
                   struct counters *counters, struct error *error)
{
    *schedule = (struct schedule){.options = options, .counters = counters, .commands = -1, .replies = -1};
    if (!options->control)
        return true;
    struct span text = span_of_string(options->control);
    const bool is_fifo = take_prefix(&text, "fifo:") || !take_prefix(&text, "fd:");
    schedule->commands = open_channel(is_fifo, take_until(&text, ","), error);
    if (schedule->commands < 0 || !take_prefix(&text, ","))
        return schedule->commands >= 0;
    schedule->replies = open_channel(is_fifo, text, error);
    return schedule->replies >= 0;
}

static void close_channel(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

void schedule_deinit(struct schedule *schedule)
{
    if (!schedule->options)
        return;
    close_channel(&schedule->commands);
    close_channel(&schedule->replies);
    buffer_deinit(&schedule->line);
}

static uint64_t elapsed(const struct schedule *schedule)
{
    return clock_milliseconds() - schedule->origin;
}

static uint64_t next_edge(const struct schedule *schedule)
{
    if (schedule->next_edge == 2 * schedule->options->windows.count)
        return NEVER;
    const struct sampling_window *window = &schedule->options->windows.items[schedule->next_edge / 2];
    return schedule->next_edge % 2 ? window->end : window->start;
}

static void pass_edges(struct schedule *schedule)
{
    for (; next_edge(schedule) <= elapsed(schedule); schedule->next_edge++)
        (schedule->next_edge % 2 ? counters_stop : counters_start)(schedule->counters);
}

void schedule_begin(struct schedule *schedule, bool waits_for_exec)
{
    schedule->origin = elapsed(schedule);
    if (!schedule->options->windows.count && !waits_for_exec)
        counters_start(schedule->counters);
    pass_edges(schedule);
}

int schedule_timeout(const struct schedule *schedule, int most)
{
    const uint64_t edge = next_edge(schedule), now = elapsed(schedule);
    return edge <= now ? 0 : (int)MIN(edge - now, (uint64_t)most);
}

static bool is_ready(int descriptor, short event)
{
    return descriptor >= 0 && poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, 0) > 0;
}

static bool is_command(struct span text)
{
    return span_is(text, "enable") || span_is(text, "disable") || span_is(text, "ping") ||
           span_is(text, "stop");
}

static bool obey(struct schedule *schedule, struct span command)
{
    static const char reply[] = "ack\n"; /* with its zero byte, which perf's clients read too */
    if (span_is(command, "enable"))
        counters_start(schedule->counters);
    else if (span_is(command, "disable"))
        counters_stop(schedule->counters);
    else if (!is_command(command))
        schedule->met_unknown_command = true;
    if (is_ready(schedule->replies, POLLOUT) && write(schedule->replies, reply, sizeof reply) < 0)
        close_channel(&schedule->replies);
    return !span_is(command, "stop");
}

bool schedule_follow(struct schedule *schedule)
{
    pass_edges(schedule);
    if (!is_ready(schedule->commands, POLLIN))
        return true;
    char text[MAX_COMMAND_SIZE];
    const ssize_t size = read(schedule->commands, text, sizeof text);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        close_channel(&schedule->commands);
    for (ssize_t i = 0; i < size; i++) {
        if (text[i] && text[i] != '\n' && text[i] != '\r') {
            buffer_fill(&schedule->line, text[i], schedule->line.size < MAX_COMMAND_SIZE);
            continue;
        }
        if (schedule->line.size && !obey(schedule, buffer_span(&schedule->line)))
            return false;
        schedule->line.size = 0;
    }
    /* As with perf, the last needs no line end. */
    const struct span rest = buffer_span(&schedule->line);
    if (!is_command(rest))
        return true;
    schedule->line.size = 0;
    return obey(schedule, rest);
}
