#include "record/report.h"

#include "base/message.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

void report_file(void *reporter, const struct written_file *file, const struct error *failure)
{
    const struct reporter *self = reporter;
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) <= 0)
        return;
    if (failure)
        tell(self->name, "%s", failure->message);
    if (failure || self->is_quiet)
        return;
    const bool is_small = file->size < 1 << 20;
    if (file->is_full)
        tell(self->name, "stopped at --max-size");
    tell(self->name, "wrote %" PRIu64 " sample%s, %.1f %s, to %s", file->samples,
         file->samples == 1 ? "" : "s", (double)file->size / (is_small ? 1 << 10 : 1 << 20),
         is_small ? "KB" : "MB", file->name);
}

void report_switch_signal(const char *name, const struct record_options *options)
{
    if (options->quiet || !isatty(STDERR_FILENO))
        return;
    if (options->files.window_size)
        tell(name, "keeping the latest samples in memory: 'kill -USR2 %d' saves them", (int)getpid());
    else if (options->files.switches_on_signal)
        tell(name, "'kill -USR2 %d' starts a new file", (int)getpid());
}

void report_await_reader(struct stop_request *stop)
{
    if (signals_await_room(stop, STDERR_FILENO))
        return;
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere >= 0) {
        dup2(nowhere, STDERR_FILENO);
        close(nowhere);
    }
}
