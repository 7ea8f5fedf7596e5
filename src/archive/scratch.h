/* A private folder under $TMPDIR that is removed however the program ends, also by SIGKILL: a small child
 * process waits for that. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct scratch {
    char *path;
    pid_t janitor;
    int lifeline; /* the janitor sets to work when this is closed */
};

/* Before any thread is started. */
bool scratch_init(struct scratch *scratch, struct error *error);
/* Accepts a zeroed one. */
void scratch_deinit(struct scratch *scratch);

/* Removes a folder and all in it, following no link. */
void remove_tree(const char *path);
