/* The frames of the sample that is being unwound. */
#pragma once

#include "base/array.h"
#include "unwind/sites/site.h"
#include "unwind/unwinder.h"

struct trace {
    ARRAY(struct frame) frames;
    size_t limit;
    struct unwound *result;
};

/* False, with the stack ended, when there is no room for the frame. */
static inline bool trace_add(struct trace *trace, struct frame frame)
{
    if (UNLIKELY(trace->frames.count >= trace->limit)) {
        trace->result->end = END_DEPTH_LIMIT;
        return false;
    }
    array_push(&trace->frames, frame);
    return true;
}

/* The same for a site's frame, found by `pointer`. It is written in place: copying a structure whose bytes
 * were just stored one by one stalls the processor for longer than the rest of a step takes. */
static inline bool trace_add_site(struct trace *trace, const struct site *site, uint64_t pointer, uint64_t sp,
                                  enum frame_source source)
{
    if (UNLIKELY(!trace_add(trace, (struct frame){0})))
        return false;
    const bool is_calling =
        site->is_calling && site->role != ROLE_SIGNAL_RETURN && site->role != ROLE_FUNCTION_START;
    struct frame *frame = &trace->frames.items[trace->frames.count - 1];
    frame->binary = site->binary;
    frame->offset = site->offset;
    frame->address = pointer - site->is_thumb;
    frame->sp = sp;
    frame->kind = is_calling ? FRAME_CALLING : FRAME_INTERRUPTED;
    frame->source = (uint8_t)source;
    return true;
}

static inline void trace_end(struct trace *trace, enum stack_end end, struct binary *blamed)
{
    trace->result->end = end;
    trace->result->blamed = end == END_ROOT ? NULL : blamed;
}
