/* Address ranges that may nest and overlap, each with a number. A zeroed index is empty. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct indexed_range {
    uint64_t start, end;
    uint32_t value;
    uint32_t enclosing; /* the last range before this one that is open at its start, plus one */
};

struct range_index {
    ARRAY(struct indexed_range) ranges;
};

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value);
/* Call it between adding and finding. */
void range_index_sort(struct range_index *index);
void range_index_deinit(struct range_index *index);

/* The ranges that cover `address`, the one that starts last first. Null after the last. */
const struct indexed_range *range_index_first(const struct range_index *index, uint64_t address);
const struct indexed_range *range_index_next(const struct range_index *index,
                                             const struct indexed_range *range, uint64_t address);
