/* Overloads, and static functions of one name, are different functions. Where a binary has several in the
 * profile, each name gets as much of a suffix as tells them apart. A zeroed structure is empty. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "store/names.h"

struct namesakes {
    struct interner strings, functions, definitions;
    ARRAY(const char *) suffixes; /* by function */
    ARRAY(uint32_t) defined;      /* by definition: the first function that has it */
    struct buffer text;
};

void namesakes_find(struct namesakes *namesakes, const struct frame_list *frames);
void namesakes_deinit(struct namesakes *namesakes);

/* Such as "(char const*)" or " [first.c:2]"; "" for a function without namesakes. */
const char *namesakes_suffix(struct namesakes *namesakes, const struct named_frame *frame);
