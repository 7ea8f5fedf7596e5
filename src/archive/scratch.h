/* A private folder under $TMPDIR that is removed however the program ends. */
#pragma once

#include "archive/janitor.h"
#include "base/error.h"

struct scratch {
    char *path;
    struct janitor janitor;
};

/* Before any thread is started. */
bool scratch_init(struct scratch *scratch, struct error *error);
/* Accepts a zeroed one. */
void scratch_deinit(struct scratch *scratch);

/* Removes a folder and all in it, following no link. */
void remove_tree(const char *path);
