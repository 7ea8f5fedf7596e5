/* An unwound stack as the call chain of a sample record, as the recorder and `inject` write it and other
 * tools read it.
 *
 * A caller is given by the last byte of its call, so that tools which take an address as it is blame the
 * right function and line. A gap, and the end of a stack that is not whole, are made-up kernel addresses, for
 * which perf can be given names. An event has such chains if it excludes the kernel's user chain and has no
 * snapshot. */
#pragma once

#include "process/finished/notes.h"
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

/* Appends at most `room` u64 in the host's byte order. `room` is at least 8. False if frames were left out.
 */
bool finished_chain_encode(const struct unwound *unwound, size_t room, struct buffer *entries);

/* A zeroed one is ready. It belongs to one thread. */
struct chain_reader {
    ARRAY(struct frame) frames;
    struct source_codes codes;
};

/* unwind_sample(), except that it takes a finished chain as it is, unless that came with its snapshot.
 * `reader` may then hold the result's frames. */
void unwind_or_read_finished(struct sample_unwinder *unwinder, const struct unwind_request *request,
                             struct chain_reader *reader, struct unwound *result);
