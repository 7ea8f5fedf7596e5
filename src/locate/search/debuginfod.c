#include "locate/search/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

bool debuginfod_is_wanted(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

/* ISO C has no conversion from an object pointer to a function pointer. */
static bool bind_function(void *library, const char *name, void *function_pointer)
{
    const void *address = dlsym(library, name);
    memcpy(function_pointer, &address, sizeof address);
    return address != NULL;
}

/* The library stays loaded: it brings in libcurl, which cannot be unloaded safely. */
static void load(struct debuginfod *self, struct warnings *warnings)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *(*begin)(void) = NULL;
    if (library && bind_function(library, "debuginfod_begin", &begin) &&
        bind_function(library, "debuginfod_end", &self->end) &&
        bind_function(library, "debuginfod_find_source", &self->find_source) &&
        bind_function(library, "debuginfod_find_executable", &self->find[DEBUGINFOD_EXECUTABLE]) &&
        bind_function(library, "debuginfod_find_debuginfo", &self->find[DEBUGINFOD_DEBUGINFO]))
        self->client = begin();
    if (!self->client)
        warnings_add(warnings,
                     "DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded: install libdebuginfod1");
}

/* With a `source`, that is fetched instead of `file`. */
static char *fetch(struct debuginfod *debuginfod, enum debuginfod_file file, const char *source,
                   const struct build_id *id, struct warnings *warnings)
{
    if (once_begin(&debuginfod->once)) {
        load(debuginfod, warnings);
        once_end(&debuginfod->once);
    }
    if (!debuginfod->client)
        return NULL;
    char *path = NULL;
    pthread_mutex_lock(&debuginfod->lock);
    const int result = debuginfod->is_unreachable ? -ENOENT
                       : source
                           ? debuginfod->find_source(debuginfod->client, id->bytes, id->size, source, &path)
                           : debuginfod->find[file](debuginfod->client, id->bytes, id->size, &path);
    debuginfod->is_unreachable |= result == -ETIME; /* or every binary would wait as long again */
    pthread_mutex_unlock(&debuginfod->lock);
    if (result >= 0)
        close(result);
    else if (result != -ENOENT)
        warnings_add(warnings, "cannot fetch from the servers in DEBUGINFOD_URLS: %s", strerror(-result));
    return result >= 0 ? path : NULL;
}

char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_file file, const struct build_id *id,
                       struct warnings *warnings)
{
    return fetch(debuginfod, file, NULL, id, warnings);
}

char *debuginfod_fetch_source(struct debuginfod *debuginfod, const char *source, const struct build_id *id,
                              struct warnings *warnings)
{
    return fetch(debuginfod, DEBUGINFOD_DEBUGINFO, source, id, warnings);
}

void debuginfod_deinit(struct debuginfod *debuginfod)
{
    if (debuginfod->client)
        debuginfod->end(debuginfod->client);
}
