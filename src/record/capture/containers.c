#include "record/capture/containers.h"

#include "perfdata/writer.h"
#include "record/system/machine.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

static void add_cgroup(struct stream *stream, const char *folder, const char *path)
{
    /* The id is the folder's handle; a 32-bit kernel's inode number holds only half of it. */
    struct file_handle *handle = allocate(1, sizeof *handle + sizeof(uint64_t));
    handle->handle_bytes = sizeof(uint64_t);
    int mount;
    if (name_to_handle_at(AT_FDCWD, folder, handle, &mount, 0) == 0) {
        struct buffer fields = {0};
        buffer_append(&fields, handle->f_handle, sizeof(uint64_t));
        buffer_append(&fields, path, strlen(path) + 1);
        buffer_pad_to_8(&fields);
        stream_add(stream, PERF_RECORD_CGROUP, 0, buffer_span(&fields), &(struct origin){0});
        buffer_deinit(&fields);
    }
    free(handle);
}

void containers_add_cgroups(struct stream *stream)
{
    char *root = machine_find_mount("cgroup", "perf_event");
    root = root ? root : machine_find_mount("cgroup2", NULL);
    if (!root)
        return;
    name_list folders = {0}, names = {0};
    array_push(&folders, root);
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        add_cgroup(stream, folder, i ? folder + strlen(root) : "/");
        machine_list_folder(&names, "%s", folder);
        array_for_each (name, &names) {
            char *path = format_string("%s/%s", folder, *name);
            struct stat status;
            if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
                array_push(&folders, path);
            else
                free(path);
        }
        name_list_deinit(&names);
    }
    name_list_deinit(&folders);
}

void containers_add_namespaces(struct stream *stream, int pid)
{
    /* In the kernel's order. */
    static const char *const kinds[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    id_list tids = {0};
    struct buffer fields = {0};
    tasks_list_threads(pid, &tids);
    array_for_each (tid, &tids) {
        const struct origin thread = {.pid = (uint32_t)pid, .tid = (uint32_t)*tid};
        fields.size = 0;
        buffer_append_u32(&fields, thread.pid);
        buffer_append_u32(&fields, thread.tid);
        buffer_append_u64(&fields, COUNT_OF(kinds));
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            char *path = format_string("/proc/%d/task/%d/ns/%s", pid, *tid, kinds[i]);
            struct stat status = {0};
            stat(path, &status);
            buffer_append_u64(&fields, status.st_dev);
            buffer_append_u64(&fields, status.st_ino);
            free(path);
        }
        stream_add(stream, PERF_RECORD_NAMESPACES, 0, buffer_span(&fields), &thread);
    }
    buffer_deinit(&fields);
    array_deinit(&tids);
}
