/* An unwound stack as the call chain of a sample record, as `inject` writes it and other tools read it.
 *
 * A caller is given by the last byte of its call, so that tools which take an address as it is blame the
 * right function and line. A gap, and the end of a stack that is not whole, are made-up kernel addresses, for
 * which perf can be given names. An event has such chains if it excludes the kernel's user chain and has no
 * snapshot. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "process/sample_unwinder.h"

/* A range of made-up addresses. */
struct chain_mark {
    uint64_t address;
    uint32_t size;
    const char *name;
};

enum {
    CHAIN_MARK_COUNT = 3,
};

extern const struct chain_mark chain_marks[CHAIN_MARK_COUNT];

/* Replaces `entries` with at most `room` u64 in the host's byte order. `room` is at least 8. */
void finished_chain_encode(const struct unwound *unwound, size_t room, struct buffer *entries);

struct frame_list {
    ARRAY(struct frame) frames;
};

/* unwind_sample(), except that it takes a finished chain as it is. `storage` may then hold the result's
 * frames. */
void unwind_or_read_finished(struct sample_unwinder *unwinder, const struct unwind_request *request,
                             struct frame_list *storage, struct unwound *result);
