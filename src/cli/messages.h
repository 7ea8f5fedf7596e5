/* All that goes to standard error: messages, and the line of progress that they replace. */
#pragma once

#include "base/message.h"

#include <stdbool.h>
#include <stdint.h>

#define say(...) tell("unspool", __VA_ARGS__)

struct progress {
    double started, due; /* seconds */
    bool is_shown;
};

void progress_init(struct progress *progress);
/* Short runs show nothing. */
void progress_update(struct progress *progress, uint64_t bytes_read, uint64_t total);
void progress_clear(struct progress *progress);
