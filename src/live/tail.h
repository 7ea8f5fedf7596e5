/* The end of what a command has written, as lines that are safe for a terminal. A zeroed tail is empty. */
#pragma once

#include "base/buffer.h"

struct tail {
    struct buffer bytes;
    uint64_t total; /* bytes ever read */
};

/* One read. False at the end of the input. */
bool tail_read(struct tail *tail, int descriptor);
/* Each line ends in a newline. Colours and cursor movements are left out, and other controls escaped. */
void tail_append_lines(const struct tail *tail, struct buffer *out);
void tail_deinit(struct tail *tail);
