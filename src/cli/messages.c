#include "cli/messages.h"

#include "base/clock.h"

#include <stdio.h>

#define FIRST_DELAY 1.0
#define INTERVAL 0.1
#define ERASE_LINE "\r\033[K"

static double seconds_now(void)
{
    return (double)clock_milliseconds() / 1000;
}

void progress_init(struct progress *progress)
{
    const double now = seconds_now();
    *progress = (struct progress){.started = now, .due = now + FIRST_DELAY};
}

void progress_update(struct progress *progress, uint64_t bytes_read, uint64_t total)
{
    const double now = seconds_now();
    if (now < progress->due)
        return;
    progress->due = now + INTERVAL;
    progress->is_shown = true;
    const double megabytes = (double)bytes_read / 1e6, elapsed = now - progress->started;
    if (progress->recordings) {
        fprintf(stderr, ERASE_LINE "unspool: reading recording %zu of %zu after %.0f s", progress->recording,
                progress->recordings, elapsed);
    } else if (total) {
        fprintf(stderr, ERASE_LINE "unspool: read %.0f%% of %.0f MB in %.0f s",
                100.0 * (double)bytes_read / (double)total, (double)total / 1e6, elapsed);
    } else {
        fprintf(stderr, ERASE_LINE "unspool: read %.1f MB in %.0f s", megabytes, elapsed);
    }
}

void progress_count(struct progress *progress, size_t recording, size_t recordings)
{
    progress->recording = recording;
    progress->recordings = recordings;
    if (recordings)
        progress_update(progress, 0, 0);
    else
        progress_clear(progress);
}

void progress_clear(struct progress *progress)
{
    if (progress->is_shown)
        fputs(ERASE_LINE, stderr);
    progress->is_shown = false;
}
