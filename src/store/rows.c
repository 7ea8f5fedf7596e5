#include "store/rows.h"

/* Most stacks belong to one thread, whose row needs no hashing. */
uint32_t row_table_find_slowly(struct row_table *table, uint32_t thread, uint32_t stack)
{
    const uint64_t key = (uint64_t)thread << 32 | stack;
    array_extend(&table->first_rows, (size_t)stack + 1);
    uint32_t *first = &table->first_rows.items[stack];
    size_t number = *first;
    if (number && table->rows.items[number - 1].thread != thread)
        number = (size_t)table_get(&table->further_rows, key);
    if (!number) {
        array_push(&table->rows, (struct row){.thread = thread, .stack = stack});
        number = table->rows.count;
        if (*first)
            table_put(&table->further_rows, key, number);
        else
            *first = (uint32_t)number;
    }
    return (uint32_t)(number - 1);
}

void row_table_deinit(struct row_table *table)
{
    array_deinit(&table->events);
    interner_deinit(&table->threads);
    array_deinit(&table->rows);
    array_deinit(&table->times);
    array_deinit(&table->first_rows);
    table_deinit(&table->further_rows);
}
