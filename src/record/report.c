#include "record/report.h"

#include "base/lines.h"
#include "base/message.h"
#include "record/session.h"
#include "record/system/shortages.h"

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

void report_warnings(const char *name, struct warnings *warnings, bool is_wanted)
{
    size_t count;
    const char *const *lines = warnings_list(warnings, &count);
    for (size_t i = 0; is_wanted && i < count; i++)
        tell(name, "%s", lines[i]);
    warnings_destroy(warnings);
}

void report_plan(const char *name, const struct session *session)
{
    struct buffer text = {0};
    plan_describe(&session->plan, &text);
    for (struct span lines = buffer_span(&text), line; lines_next(&lines, &line);)
        tell(name, "%.*s", SPAN_TEXT(line));
    buffer_deinit(&text);
    tell(name, "%zu events are open; the ring buffers of %zu processors have up to %zu KB each",
         session->counters.each.count, session->rings.each.count, session->rings.size >> 10);
}

/* At the exec of such a program, the kernel drops all events without a word. */
static bool was_kept_out(const struct session *session)
{
    const struct capture *capture = &session->capture;
    return samples_command(session->options) && !capture->totals.mappings && !capture->losses.other_records &&
           !capture->losses.samples && !session->stop.signal;
}

void report_gaps(const char *name, const struct session *session)
{
    struct warnings *warnings = warnings_create();
    hotplug_report(&session->hotplug, &session->rings, warnings);
    shortages_report(warnings);
    if (!session->options->quiet)
        wait_watch_report(session->waits, warnings);
    if (was_kept_out(session))
        warnings_add(
            warnings,
            "the kernel did not let %s be sampled, as it is setuid, has capabilities or is unreadable: "
            "record as root, and leave any sudo out of the command",
            session->child.name);
    if (session->schedule.met_unknown_command)
        warnings_add(warnings, "--control ignored what was not enable, disable, ping or stop");
    report_warnings(name, warnings, true);
}

void report_losses(const char *name, const struct session *session)
{
    const struct capture_totals *totals = &session->capture.totals;
    const struct rings *rings = &session->rings;
    const struct losses *losses = &session->capture.losses;
    /* The kernel also drops samples that come faster than it can take them. */
    const char *remedy = losses->in_backlog || !rings->fell_behind ? ""
                         : rings->is_shrunk ? ", or raise kernel.perf_event_mlock_kb or 'ulimit -l'"
                                            : ", or enlarge the ring buffers with -m";
    if (losses->samples)
        tell(name, "lost %" PRIu64 " sample%s (%.1f%%): sample less often%s", losses->samples,
             losses->samples == 1 ? "" : "s",
             100 * (double)losses->samples / (double)(losses->samples + totals->samples), remedy);
    if (losses->other_records)
        tell(name, "lost %" PRIu64 " other record%s, such as of mappings: some frames may have no names",
             losses->other_records, losses->other_records == 1 ? "" : "s");
    if (losses->cut_snapshots)
        tell(name, "cut %" PRIu64 " snapshot%s short to keep up: sample less often", losses->cut_snapshots,
             losses->cut_snapshots == 1 ? "" : "s");
    if (totals->throttles)
        tell(name,
             "the kernel paused sampling %" PRIu64 " times: sample less often, or raise "
             "kernel.perf_event_max_sample_rate",
             totals->throttles);
}

void report_snapshots(const char *name, const struct session *session)
{
    const struct finisher_totals totals = finisher_totals(session->capture.stream.finisher);
    if (totals.kept)
        tell(name, "kept %" PRIu64 " snapshot%s of stacks that a host may mend", totals.kept,
             totals.kept == 1 ? "" : "s");
    if (totals.unkept && session->options->kept_rate)
        tell(name, "%" PRIu64 " more snapshot%s did not fit: raise --keep-snapshots, or sample less often",
             totals.unkept, totals.unkept == 1 ? "" : "s");
}
