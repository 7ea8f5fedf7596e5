/* Writes an archive: the recording, and every file that has been found for it so far. */
#pragma once

#include "base/sink.h"
#include "locate/binary_set.h"

struct packed {
    size_t files; /* besides the recording */
    uint64_t size;
};

/* `recording` is the path of a file or a folder. The caller commits the sink. */
bool pack_archive(const char *recording, struct binary_set *binaries, struct sink *sink,
                  struct packed *packed, struct error *error);
