#include "symbol/dwarf/range_index.h"

#include "base/sorted.h"

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end && index->ranges.count < UINT32_MAX)
        array_push(&index->ranges, (struct indexed_range){start, end, value, 0});
}

/* From the range of that number (its index plus one) outwards, the first that is open at `address`. */
static uint32_t first_open(const struct range_index *index, uint32_t number, uint64_t address)
{
    while (number && index->ranges.items[number - 1].end <= address)
        number = index->ranges.items[number - 1].enclosing;
    return number;
}

void range_index_sort(struct range_index *index)
{
    struct indexed_range *ranges = index->ranges.items;
    sort_by_key(ranges, index->ranges.count, sizeof *ranges);
    for (uint32_t i = 0; i < index->ranges.count; i++)
        ranges[i].enclosing = first_open(index, i, ranges[i].start);
}

void range_index_deinit(struct range_index *index)
{
    array_deinit(&index->ranges);
}

static const struct indexed_range *numbered(const struct range_index *index, uint32_t number)
{
    return number ? &index->ranges.items[number - 1] : NULL;
}

const struct indexed_range *range_index_first(const struct range_index *index, uint64_t address)
{
    const size_t count =
        count_up_to_key(index->ranges.items, index->ranges.count, sizeof *index->ranges.items, address);
    return numbered(index, first_open(index, (uint32_t)count, address));
}

const struct indexed_range *range_index_next(const struct range_index *index,
                                             const struct indexed_range *range, uint64_t address)
{
    return numbered(index, first_open(index, range->enclosing, address));
}
