#include "record/capture/file_routes.h"

#include <inttypes.h>

char *file_route_path(enum file_route route, uint32_t tid, const struct task_mapping *mapping)
{
    const int size = (int)mapping->path.size;
    const char *path = (const char *)mapping->path.data;
    switch (route) {
    case ROUTE_MAP_FILES:
        return format_string("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
                             mapping->start + mapping->size);
    case ROUTE_ITS_ROOT:
        return format_string("/proc/%u/root%.*s", tid, size, path);
    case ROUTE_EXECUTABLE:
        return format_string("/proc/%u/exe", tid);
    default:
        return format_string("%.*s", size, path);
    }
}

/* Devices are not compared, nor the high bits of inodes: overlayfs and btrfs give stat() their own. */
bool file_route_is_right(enum file_route route, const struct stat *status, const struct task_mapping *mapping)
{
    if (!mapping->inode) /* the kernel is older than 3.16 */
        return route == ROUTE_ITS_ROOT || route == ROUTE_OUR_ROOT;
    return (uint32_t)status->st_ino == (uint32_t)mapping->inode;
}
