/* Samples, added up by thread and stack, and one by one if their times are wanted. A zeroed table is empty.
 */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "resolve/resolver.h"

/* A thread under one of its names and in one state, as one event saw it. What the store does not tell apart
 * is zero. Its padding is zeroed. */
struct store_thread {
    const char *comm;
    const char *host;   /* "" if it was not recorded */
    const char *cgroup; /* null if it was not recorded */
    uint32_t recording; /* its number in the store */
    uint32_t event;     /* its number in the table */
    int32_t pid, tid, cpu;
    enum thread_state state;
};

struct row {
    uint32_t thread, stack;
    uint64_t weight, samples;
};

/* One sample of a row. A wait lasts from `time` for `weight` nanoseconds. */
struct timed_row {
    uint64_t time, weight;
    uint32_t row;
    bool is_sum; /* of waits that perf added up: its time is made up */
};

struct store_event {
    const struct event *event; /* for all kinds of core, if several sampled it */
    /* For finding it in other recordings. */
    const char *plain_name; /* less its modifiers; null if only its whole name will do */
    uint32_t repeat;        /* how many before it in its recording have the same name */
    uint32_t first_recording;
};

struct row_table {
    ARRAY(struct store_event) events; /* those that have samples */
    struct interner threads;
    ARRAY(struct row) rows;        /* in order of first sight */
    ARRAY(struct timed_row) times; /* in order of arrival */

    ARRAY(uint32_t) first_rows; /* by stack: the index of its first row, plus one */
    struct table further_rows;  /* the same for other threads, by thread and stack */
};

uint32_t row_table_find_slowly(struct row_table *table, uint32_t thread, uint32_t stack);
void row_table_deinit(struct row_table *table);

/* The index of the row, which is made on first sight. */
static inline uint32_t row_table_find(struct row_table *table, uint32_t thread, uint32_t stack)
{
    /* Rows and stacks are both numbered on first sight, so this often spares a wait for memory. */
    if (stack < table->rows.count && table->rows.items[stack].stack == stack &&
        table->rows.items[stack].thread == thread)
        return stack;
    return row_table_find_slowly(table, thread, stack);
}

static inline const struct store_thread *row_table_thread(const struct row_table *table, uint32_t thread)
{
    return interned(&table->threads, thread);
}

/* Periods are untrusted: sums stop at the largest number that every output format can hold. */
static inline uint64_t add_weights(uint64_t sum, uint64_t weight)
{
    return weight > INT64_MAX - sum ? INT64_MAX : sum + weight;
}
