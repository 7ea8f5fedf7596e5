/* All that goes to standard error: messages, and the line of progress that they replace. */
#pragma once

#include "base/message.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define say(...) tell("unspool", __VA_ARGS__)

struct progress {
    double started, due; /* seconds */
    bool is_shown;
    size_t recording, recordings; /* the second is zero unless there are several */
};

void progress_init(struct progress *progress);
/* Short runs show nothing. */
void progress_update(struct progress *progress, uint64_t bytes_read, uint64_t total);
/* From now on it tells which of several recordings is being read. Zeros end that. */
void progress_count(struct progress *progress, size_t recording, size_t recordings);
void progress_clear(struct progress *progress);
