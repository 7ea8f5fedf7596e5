/* The frames of the sample that is being unwound. */
#pragma once

#include "base/array.h"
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

static inline void trace_end(struct trace *trace, enum stack_end end, struct binary *blamed)
{
    trace->result->end = end;
    trace->result->blamed = end == END_ROOT ? NULL : blamed;
}
