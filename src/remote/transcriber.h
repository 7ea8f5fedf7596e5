/* Passes the board's stream on to this host's output, record by record. It is given bytes as they come, and
 * trusts none. */
#pragma once

#include "base/buffer.h"
#include "input/decompressor.h"
#include "record/output/output.h"

/* Set `output`, and zero the rest. */
struct transcriber {
    struct record_output *output;
    struct buffer outer, inflated; /* what is not yet a whole record */
    struct decompressor *zstd;
    size_t header_size; /* of the events and features so far */
    bool has_magic, has_event, is_past_header;
    bool has_begun; /* record_output_begin() has succeeded */
};

void transcriber_deinit(struct transcriber *transcriber);

/* Not to be called again after a failure. */
bool transcriber_add(struct transcriber *transcriber, struct span bytes, struct error *error);
