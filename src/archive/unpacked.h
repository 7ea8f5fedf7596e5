/* Makes folders of what the user gave as tar files: an archive as the input, or the output of `perf archive`
 * as a place to search. The folders are removed however the program ends. */
#pragma once

#include "input/input.h"
#include "locate/binary_set.h"

/* What to use in place of the user's own arguments. Where none is a tar file, they are the same. */
struct unpacked {
    const char *input;
    struct input *stream; /* if `input` is a pipe, whose start has been looked at: read this instead */
    struct search_options search;
};

/* Call it before any thread is started. */
struct unpacked *unpacked_create(const char *input, const struct search_options *search, struct error *error);
/* After the recording and the binaries are closed. Accepts null. */
void unpacked_destroy(struct unpacked *unpacked);
