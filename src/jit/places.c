#include "jit/places.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/task_ids.h"

#include <inttypes.h>
#include <unistd.h>

static char *find_in_folder(const char *folder, const char *name)
{
    char *path = format_string("%s/%s", folder, name);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

char *jit_file_unique_name(const struct jit_file_query *query)
{
    return format_string("%" PRId32 "/%s", query->pid, path_name(query->path));
}

static char *find_in_jit_dir(const struct jit_file_query *query, const char *folder)
{
    char *unique_name = jit_file_unique_name(query);
    char *path = find_in_folder(folder, unique_name);
    free(unique_name);
    return path ? path : find_in_folder(folder, path_name(query->path));
}

static char *find_beside_recording(const struct jit_file_query *query, const char *recording_path)
{
    char *folder = path_folder(recording_path);
    char *path = find_in_folder(folder, path_name(query->path));
    free(folder);
    return path;
}

/* A process that still runs shows its own /tmp, and the pid by which it named its perf map. */
static char *find_in_running_process(const struct jit_file_query *query)
{
    char *root = format_string("/proc/%" PRId32 "/root", query->pid);
    char *own_map = format_string("/tmp/perf-%" PRId32 ".map", query->pid);
    const int inner_pid = strcmp(query->path, own_map) == 0 ? task_inner_pid(query->pid) : 0;
    char *inner_path = inner_pid ? format_string("/tmp/perf-%d.map", inner_pid) : copy_string(query->path);
    char *path = path_resolve_in_root(root, inner_path);
    free(inner_path);
    free(own_map);
    free(root);
    return path;
}

char *jit_file_find(const struct jit_file_query *query, const struct jit_options *options)
{
    char *path = options->jit_dir ? find_in_jit_dir(query, options->jit_dir) : NULL;
    if (path || query->only_in_jit_dir || options->only_in_jit_dir)
        return path;
    for (size_t i = 0; !path && i < options->sysroot_count; i++)
        path = path_resolve_in_root(options->sysroots[i], query->path);
    if (!path && options->recording_path)
        path = find_beside_recording(query, options->recording_path);
    if (path || !options->may_be_this_host)
        return path;
    path = find_in_running_process(query);
    return path ? path : path_resolve_in_root("/", query->path);
}
