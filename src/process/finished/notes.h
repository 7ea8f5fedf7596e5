/* What a finished chain cannot say: how each frame was found, where it lay on the stack, and perhaps the
 * snapshot that it came from. Notes follow a sample's raw data, which other tools skip.
 * docs/finished-chains.md specifies the encoding. */
#pragma once

#include "base/buffer.h"
#include "perfdata/sample.h"
#include "unwind/frame.h"

enum {
    SOURCE_CODE_LIMIT = 128,
};

/* Between a frame's `via`, whose numbers change from release to release, and the encoding's, which do not. A
 * zeroed one is ready. */
struct source_codes {
    bool is_filled;
    uint8_t code_of_via[UINT8_MAX + 1], via_of_code[SOURCE_CODE_LIMIT];
};

/* Absent if `abi` is REGISTER_ABI_NONE. */
struct kept_snapshot {
    enum register_abi abi;
    struct span registers, stack; /* as in a sample */
    bool is_full;                 /* the stack may go on */
};

enum {
    LEAST_NOTES_SIZE = 16, /* of those that describe no frame, with their tail */
};

/* Appends the notes on the user frames of `unwound`, and the tail that shows them to begin `offset` bytes
 * into the raw data: a multiple of 8 bytes, and at most `room`, which is at least LEAST_NOTES_SIZE. What does
 * not fit is left out, the snapshot's deep end first. */
void notes_encode(struct source_codes *codes, const struct unwound *unwound, const struct kept_snapshot *kept,
                  size_t offset, size_t room, struct buffer *out);

/* Completes the `count` user frames of a sample's chain and `result` from the sample's notes. Damaged ones
 * may give wrong sources, but no wrong address. */
struct kept_snapshot notes_apply(struct source_codes *codes, const struct sample *sample,
                                 struct frame *frames, size_t count, struct unwound *result);
