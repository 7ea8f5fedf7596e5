#include "record/unwinding/stack_pages.h"

#include "base/hash.h"
#include "perfdata/format.h"

#include <sys/uio.h>

enum {
    SMALLEST_PAGE = 4096,
    MAX_PAGES = RECORD_MAX_SIZE / SMALLEST_PAGE + 2,
    RETRY_GAP = 1000000000, /* in nanoseconds: a page can be given back, or swapped out */
};

void stack_pages_touch(struct stack_pages *pages, const struct sample *sample, const struct unwound *unwound)
{
    const struct frame *first = unwound->frames;
    while (first->in_kernel)
        first++;
    const uint64_t start = (first->sp + sample->user_stack.size) & -(uint64_t)SMALLEST_PAGE,
                   end = first->sp + MIN(unwound->stack_needed, sample->event->user_stack_size),
                   key = hash_combine(hash_combine(hash_u64((uint32_t)sample->pid), start),
                                      end / SMALLEST_PAGE);
    struct read_page *recent = &pages->recent[key % RECENT_STACK_PAGES];
    if ((recent->key == key && sample->time < recent->time + RETRY_GAP) || end > UINTPTR_MAX)
        return;
    *recent = (struct read_page){key, sample->time};

    struct iovec theirs[MAX_PAGES];
    size_t count = 0;
    for (uint64_t page = start; page < end && count < MAX_PAGES; page += SMALLEST_PAGE)
        theirs[count++] = (struct iovec){(void *)(uintptr_t)page, 1};
    /* Unlike /proc/PID/mem, this never reaches a device's memory, wherever a wrong rule may have pointed. */
    uint8_t bytes[MAX_PAGES];
    process_vm_readv(sample->tid, &(struct iovec){bytes, count}, 1, theirs, count, 0);
}
