#include "record/system/tasks.h"

#include "base/shortage.h"

#include <dirent.h>
#include <stdio.h>

static void list_numbered_entries(const char *path, id_list *ids)
{
    DIR *folder = opendir(path);
    if (!folder) {
        shortage_check(path);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct span name = span_of_string(entry->d_name);
        uint64_t id;
        if (take_decimal(&name, &id))
            array_push(ids, (int)id);
    }
    closedir(folder);
}

void tasks_list_processes(id_list *pids)
{
    list_numbered_entries("/proc", pids);
}

void tasks_list_threads(int pid, id_list *tids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_numbered_entries(path, tids);
}
