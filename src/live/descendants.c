#include "live/descendants.h"

#include "base/array.h"
#include "base/table.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* Zero if the process is gone. */
static pid_t parent_of(pid_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    const int descriptor = open(text, O_RDONLY | O_CLOEXEC);
    const ssize_t size = read(descriptor, text, sizeof text - 1);
    close(descriptor);
    text[MAX(size, 0)] = 0;
    const char *name_end = strrchr(text, ')'); /* "12 (any name) S 1 " */
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

static bool descends_from(const struct table *parents, pid_t pid, pid_t ancestor)
{
    /* Pids that were reused while /proc was read could make a circle. */
    for (size_t steps = parents->count; steps && pid; steps--) {
        pid = (pid_t)table_get(parents, (uint64_t)pid);
        if (pid == ancestor)
            return true;
    }
    return false;
}

size_t descendants_signal(int number)
{
    const pid_t self = getpid(), session = getsid(0);
    struct table parents = {0};
    ARRAY(pid_t) members = {0};
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        const pid_t parent = pid > 0 && getsid(pid) == session ? parent_of(pid) : 0;
        if (parent) {
            table_put(&parents, (uint64_t)pid, (uint64_t)parent);
            array_push(&members, pid);
        }
    }
    if (processes)
        closedir(processes);
    size_t count = 0;
    array_for_each (pid, &members)
        count += descends_from(&parents, *pid, self) && kill(*pid, number) == 0;
    array_deinit(&members);
    table_deinit(&parents);
    return count;
}
