#include "locate/search/cache_alias.h"

#include "base/memory.h"
#include "locate/cache_folder.h"

#include <inttypes.h>

char *cache_alias_path(const char *cache, const struct binary_identity *file, const struct target *target)
{
    if (!cache || !target->date || !file->inode)
        return NULL;
    return format_string("%s/" BUILD_ID_CACHE_ALIASES "/%016" PRIx64 "-%u.%u.%" PRIu64 ".%" PRIu64, cache,
                         target->date, file->device_major, file->device_minor, file->inode,
                         file->inode_generation);
}
