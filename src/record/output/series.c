#include "record/output/series.h"

#include "base/clock.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void series_deinit(struct series *series)
{
    array_for_each (path, &series->paths)
        free(*path);
    array_deinit(&series->paths);
}

/* `moment` is in hundredths of a second. */
static char *path_at(const struct series *series, uint64_t moment)
{
    const time_t seconds = (time_t)(moment / 100);
    struct tm local = {0};
    char digits[32] = "";
    localtime_r(&seconds, &local);
    strftime(digits, sizeof digits, "%Y%m%d%H%M%S", &local);
    return format_string("%s.%s%02u", series->stem, digits, (unsigned)(moment % 100));
}

char *series_next_path(struct series *series)
{
    /* Names keep their order, even if files follow each other within the moment or the clock is set back. */
    series->last_moment = MAX(series->last_moment + 1, clock_nanoseconds(CLOCK_REALTIME) / 10000000);
    for (;; series->last_moment++) {
        char *path = path_at(series, series->last_moment);
        struct stat status;
        if (lstat(path, &status) != 0)
            return path;
        free(path);
    }
}

void series_add(struct series *series, const char *path)
{
    if (!series->max_files)
        return;
    array_push(&series->paths, copy_string(path));
    if (series->paths.count <= series->max_files)
        return;
    char **paths = series->paths.items;
    unlink(paths[0]);
    free(paths[0]);
    memmove(paths, paths + 1, --series->paths.count * sizeof *paths);
}
