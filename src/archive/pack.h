/* Writes an archive: the recording, and every file that has been found for it so far. */
#pragma once

#include "base/sink.h"
#include "binary/binary_set.h"

struct packed {
    size_t files; /* besides the recording */
    uint64_t size;
};

/* The set's target must have a recording path. The caller commits the sink. */
bool pack_archive(struct binary_set *binaries, struct sink *sink, struct packed *packed, struct error *error);
