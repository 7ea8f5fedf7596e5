/* A stack while it is being unwound. */
#pragma once

#include "base/array.h"
#include "unwind/frame.h"

enum {
    DEFAULT_MAX_STACK = 8192, /* a 64 KB snapshot cannot hold more frames */
};

/* A zeroed one is ready for backtrace_begin(). It keeps its memory from one stack to the next. */
struct backtrace {
    ARRAY(struct frame) frames;
    size_t limit;
    struct unwound *result;
};

static inline void backtrace_begin(struct backtrace *backtrace, size_t max_frames, struct unwound *result)
{
    *result = (struct unwound){0};
    backtrace->frames.count = 0;
    backtrace->limit = max_frames;
    backtrace->result = result;
}

/* False, with the stack ended, when there is no room for the frame. */
static inline bool backtrace_add(struct backtrace *backtrace, struct frame frame)
{
    if (UNLIKELY(backtrace->frames.count >= backtrace->limit)) {
        backtrace->result->end = END_DEPTH_LIMIT;
        return false;
    }
    array_push(&backtrace->frames, frame);
    return true;
}

static inline bool backtrace_add_gap(struct backtrace *backtrace, uint8_t via)
{
    if (!backtrace_add(backtrace, (struct frame){.kind = FRAME_GAP, .via = via}))
        return false;
    backtrace->result->has_gap = true;
    return true;
}

static inline void backtrace_end(struct backtrace *backtrace, enum stack_end end, struct module *blamed)
{
    backtrace->result->end = end;
    backtrace->result->blamed = end == END_ROOT ? NULL : blamed;
}

/* Lends the frames to the result, until the next backtrace_begin(). */
static inline void backtrace_finish(const struct backtrace *backtrace)
{
    backtrace->result->frames = backtrace->frames.items;
    backtrace->result->count = backtrace->frames.count;
}

static inline void backtrace_deinit(struct backtrace *backtrace)
{
    array_deinit(&backtrace->frames);
}
