/* The entries of a folder. glibc's fts_open() is no substitute: it crashes when memory runs out. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct folder_listing {
    ARRAY(char *) paths; /* each is the folder's, a slash and a name */
};

/* All but "." and "..", with their paths in the order of `compare`. A failure leaves none, and its cause in
 * errno. */
bool folder_list(const char *folder, int (*compare)(const char *, const char *),
                 struct folder_listing *listing);
void folder_listing_deinit(struct folder_listing *listing);
