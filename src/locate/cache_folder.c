#include "locate/cache_folder.h"

#include "base/memory.h"

char *build_id_cache_folder(void)
{
    const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    return chosen && *chosen ? copy_string(chosen) : home && *home ? format_string("%s/.debug", home) : NULL;
}
