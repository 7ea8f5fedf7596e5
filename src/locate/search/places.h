/* Where files are sought, and in which order. docs/finding-binaries.md lists the same places. */
#pragma once

#include "locate/private.h"

/* Each fills in its trail. The code comes first, then the debug file, then any companion. */
void find_code(struct binary_files *files);
void find_debug_file(struct binary_files *files);
void find_companion(struct binary_files *files, struct trail *trail, const char *path,
                    const struct build_id *id, companion_test *test, const void *context);
