/* Where the recording goes. Unlike other outputs it has its name while it grows, since whatever part of it
 * gets written is worth having. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct destination {
    struct buffer buffer; /* append here, then call destination_write() */
    const char *name;     /* for messages */
    int descriptor;
    bool is_stream;
    char *path, *draft_path; /* null for a stream */
    uint64_t size;
};

/* Whether `path` is "-" or leads to the same place. */
bool is_standard_output(const char *path);

/* Touches no existing file yet. `path` is borrowed. Needs destination_deinit() whatever the result. */
bool destination_init(struct destination *destination, const char *path, struct error *error);
/* Removes a file that was never published. */
void destination_deinit(struct destination *destination);

/* Gives a file its name. What had that name gets ".old" after it. */
bool destination_publish(struct destination *destination, struct error *error);
bool destination_write(struct destination *destination, struct error *error);
/* For a stream that has hung up. Returns false. */
bool destination_fail_as_unread(const struct destination *destination, struct error *error);
/* Writes what is left, and then `header` over the start. */
bool destination_finish(struct destination *destination, struct span header, struct error *error);
