#include "process/untouched_page.h"

enum {
    SMALLEST_PAGE = 4096,
    MAX_SHORTFALL = 128,      /* ARM kernels copy in blocks, and do not count the one in which they fault */
    MAX_FRAME_SIZE = 8 << 20, /* the usual limit of a whole stack */
};

void notice_untouched_page(struct backtrace *backtrace, const struct snapshot *snapshot,
                           const struct address_space *space)
{
    const uint64_t needed = backtrace->result->stack_needed;
    const uint64_t size = snapshot->bytes.size, to_page = -(snapshot->sp + size) % SMALLEST_PAGE;
    if (snapshot->is_full || (size && to_page > MAX_SHORTFALL))
        return;
    /* The wanted word was written, so it cannot lie in the page itself. Wrong tables mostly overshoot by
     * less. */
    if (needed <= (size ? size + to_page + SMALLEST_PAGE : to_page))
        return;
    const struct mapping *stack = address_space_find(space, snapshot->sp);
    if (needed > size + MAX_FRAME_SIZE || (stack && needed > stack->end - snapshot->sp))
        return;
    /* On ARM a frame's record can lie below its variables, and then its caller is known too. */
    struct module *owner = backtrace->result->blamed;
    array_for_each (frame, &backtrace->frames)
        if (frame->sp && frame->sp - snapshot->sp <= size)
            owner = frame->module;
    backtrace_end(backtrace, END_UNTOUCHED_PAGE, owner);
}
