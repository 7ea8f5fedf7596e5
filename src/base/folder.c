#include "base/folder.h"

#include "base/shortage.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

struct order {
    int (*compare)(const char *, const char *);
};

static int compare_paths(const void *a, const void *b, void *order)
{
    return ((const struct order *)order)->compare(*(char *const *)a, *(char *const *)b);
}

/* Null with errno zero at the end. */
static const struct dirent *next_entry(DIR *entries)
{
    errno = 0;
    return readdir(entries);
}

bool folder_list(const char *folder, int (*compare)(const char *, const char *),
                 struct folder_listing *listing)
{
    *listing = (struct folder_listing){0};
    DIR *entries = opendir(folder);
    if (!entries) {
        shortage_check(folder);
        return false;
    }
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (const struct dirent *entry; (entry = next_entry(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            array_push(&listing->paths, format_string("%s%s%s", folder, slash, entry->d_name));
    const int cause = errno;
    closedir(entries);
    if (cause) {
        folder_listing_deinit(listing);
        errno = cause;
        shortage_check(folder);
        return false;
    }
    array_sort_with(&listing->paths, compare_paths, &(struct order){compare});
    return true;
}

void folder_listing_deinit(struct folder_listing *listing)
{
    array_for_each (path, &listing->paths)
        free(*path);
    array_deinit(&listing->paths);
}
