/* The ways to a file that a process has mapped, best first. Each may lead to another file by now. */
#pragma once

#include "record/system/tasks.h"

#include <sys/stat.h>

enum file_route {
    ROUTE_MAP_FILES, /* reaches deleted files too, but only for root */
    ROUTE_ITS_ROOT,
    ROUTE_EXECUTABLE,
    ROUTE_OUR_ROOT, /* for a process that has ended */
    ROUTE_COUNT,
};

/* `tid` is a thread of the process. Free the result. */
char *file_route_path(enum file_route route, uint32_t tid, const struct task_mapping *mapping);
/* Whether the file that it led to has the mapping's inode. */
bool file_route_is_right(enum file_route route, const struct stat *status,
                         const struct task_mapping *mapping);
