#include "base/shard_names.h"

#include "base/file.h"
#include "base/memory.h"

#include <sys/stat.h>
#include <unistd.h>

bool is_shard_name(const char *name)
{
    return strncmp(name, "data.", 5) == 0 && name[5] && !name[5 + strspn(name + 5, "0123456789")];
}

bool is_header_or_shard_name(const char *name)
{
    return strcmp(name, "data") == 0 || is_shard_name(name);
}

char *recording_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return copy_string(path);
    if (strcmp(path_name(path), "data") != 0)
        return NULL;
    char *folder = path_folder(path), *first_shard = format_string("%s.0", path),
         *kcore = format_string("%s/kcore_dir", folder);
    const bool has_company = access(first_shard, F_OK) == 0 || access(kcore, F_OK) == 0;
    free(first_shard);
    free(kcore);
    if (has_company)
        return folder;
    free(folder);
    return NULL;
}
