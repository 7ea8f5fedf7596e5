/* Names for the files of one recording, as perf gives them: FILE.YYYYMMDDhhmmsscc, by local time. */
#pragma once

#include "base/array.h"

#include <stdint.h>

/* Set the first two fields, and zero the rest. */
struct series {
    const char *stem;
    uint64_t max_files;  /* zero for no limit */
    ARRAY(char *) paths; /* oldest first; only with a limit */
    uint64_t last_moment;
};

void series_deinit(struct series *series);

/* A path that no file has. Free it. */
char *series_next_path(struct series *series);
/* Counts a file that is now whole, and removes the oldest if there are too many. */
void series_add(struct series *series, const char *path);
