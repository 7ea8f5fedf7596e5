/* The kernel copies a stack with page faults disabled, so its copy stops at the first page that is not in
 * memory. Usually that lies within a large local array, and has never been touched. */
#pragma once

#include "process/address_space.h"
#include "unwind/unwinder.h"

/* For a walk that ended as END_BAD_MEMORY. If it wanted a word beyond such a page, rather than beyond the
 * stack's end, this makes it END_UNTOUCHED_PAGE, and blames the frame that holds the page. */
void notice_untouched_page(struct backtrace *backtrace, const struct snapshot *snapshot,
                           const struct address_space *space);
