/* The kernel's copy of a stack stops at a page that was never touched. Reading that page from outside maps
 * the shared page of zeroes there, which costs the task no memory, and makes its later snapshots whole. */
#pragma once

#include "perfdata/sample.h"
#include "unwind/frame.h"

enum {
    RECENT_STACK_PAGES = 64,
};

/* A zeroed one is ready. Samples that were taken before a page was read still stop there. */
struct stack_pages {
    struct read_page {
        uint64_t key, time;
    } recent[RECENT_STACK_PAGES];
};

/* For a stack that ended as END_UNTOUCHED_PAGE. It takes the right to trace the task, and does nothing
 * without. */
void stack_pages_touch(struct stack_pages *pages, const struct sample *sample, const struct unwound *unwound);
