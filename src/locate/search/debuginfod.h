/* Files from debuginfod servers. The client library is loaded on first use, and only if DEBUGINFOD_URLS is
 * set. A zeroed structure is ready. */
#pragma once

#include "base/build_id.h"
#include "base/once.h"
#include "base/warnings.h"

enum debuginfod_file {
    DEBUGINFOD_EXECUTABLE,
    DEBUGINFOD_DEBUGINFO,
};

struct debuginfod {
    struct once once;
    pthread_mutex_t lock; /* a client serves one request at a time */
    void *client;
    void (*end)(void *client);
    /* By enum debuginfod_file. */
    int (*find[2])(void *client, const unsigned char *id, int size, char **path);
    int (*find_source)(void *client, const unsigned char *id, int size, const char *source, char **path);
    bool is_unreachable;
};

bool debuginfod_is_wanted(void);

/* The file's path in the client's cache, or null. Free it. Thread-safe. */
char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_file file, const struct build_id *id,
                       struct warnings *warnings);
char *debuginfod_fetch_source(struct debuginfod *debuginfod, const char *source, const struct build_id *id,
                              struct warnings *warnings);
void debuginfod_deinit(struct debuginfod *debuginfod);
