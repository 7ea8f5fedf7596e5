/* The frame that stands at a site. */
#pragma once

#include "unwind/backtrace.h"
#include "unwind/sites/site.h"

/* As backtrace_add(), for a site that was found by `pointer`. The frame is written in place: copying a
 * structure whose bytes were just stored one by one stalls the processor for longer than the rest of a step
 * takes. */
static inline bool backtrace_add_site(struct backtrace *backtrace, const struct site *site, uint64_t pointer,
                                      uint64_t sp, uint8_t via)
{
    if (UNLIKELY(!backtrace_add(backtrace, (struct frame){0})))
        return false;
    const bool is_calling =
        site->is_calling && site->role != ROLE_SIGNAL_RETURN && site->role != ROLE_SENTINEL;
    struct frame *frame = &backtrace->frames.items[backtrace->frames.count - 1];
    frame->module = site->module;
    frame->offset = site->offset;
    frame->address = pointer - site->isa_bit;
    frame->sp = sp;
    frame->kind = is_calling ? FRAME_CALLING : FRAME_INTERRUPTED;
    frame->via = via;
    return true;
}
