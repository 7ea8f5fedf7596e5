/* A directory recording, as of `perf record --threads`, is a header "data" and the shards "data.N" beside it.
 * Users name it by the directory or by the header. */
#pragma once

#include <stdbool.h>

bool is_shard_name(const char *name);
bool is_header_or_shard_name(const char *name);

/* The directory that holds the recording at `path`, or null if it is a file by itself. Free it. */
char *recording_folder(const char *path);
