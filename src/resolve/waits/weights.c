#include "resolve/waits/weights.h"

enum {
    SAMPLES_IN_RESERVE = 4, /* a thread has a timer on each processor, and any of them may be nearly due */
    LEAST_UNSEEN_RUNNING = 5000000, /* nanoseconds that are worth a row of their own */
    LEAST_LENGTH_TOLD_APART = 4096,
    LONG_WAIT = 10000000,
    LONGEST_FAIR_GAP = 16, /* times the odds: chance makes a longer one once in nine million */
};

/* Time that awaits a stack. */
struct time_pool {
    uint64_t time;
    uint64_t unseen_waits;              /* in a row */
    struct interval last;               /* that added to it */
    const struct held_stack *last_seen; /* of the last wait that took from it, if that stood for others too */
};

void weights_deinit(struct weights *weights)
{
    array_deinit(&weights->ready);
    array_deinit(&weights->pools);
    table_deinit(&weights->pool_numbers);
}

/* Two classes for each doubling. */
static uint32_t class_of_length(uint64_t length)
{
    length = MAX(length, LEAST_LENGTH_TOLD_APART);
    const uint32_t top = 63 - (uint32_t)__builtin_clzll(length);
    return 2 * top + (uint32_t)(length >> (top - 1) & 1);
}

static struct time_pool *find_pool(struct weights *weights, const struct interval *interval)
{
    const uint32_t class =
        interval->state == THREAD_RUNNING ? 0 : class_of_length(interval->end - interval->start);
    const uint64_t key =
        hash_combine(hash_u64((uint64_t)(uint32_t)interval->pid << 32 | (uint32_t)interval->tid),
                     class << 8 | interval->state);
    size_t number = (size_t)table_get(&weights->pool_numbers, key);
    if (!number) {
        array_push(&weights->pools, (struct time_pool){0});
        table_put(&weights->pool_numbers, key, number = weights->pools.count);
    }
    return &weights->pools.items[number - 1];
}

static void give(struct weights *weights, struct time_pool *pool, struct interval interval, uint64_t weight)
{
    pool->time -= weight;
    interval.start = interval.end - MIN(weight, interval.end);
    if (weight)
        array_push(&weights->ready, interval);
}

static void give_unseen(struct weights *weights, struct time_pool *pool, uint64_t weight)
{
    struct interval interval = pool->last;
    interval.stack = NULL;
    give(weights, pool, interval, weight);
}

static void share_running(struct weights *weights, struct time_pool *pool)
{
    if (pool->last.stack)
        give(weights, pool, pool->last, MIN(pool->time, weights->running_limit));
    if (weights->running_limit > pool->time / (2 * SAMPLES_IN_RESERVE))
        return;
    const uint64_t excess = pool->time - SAMPLES_IN_RESERVE * weights->running_limit;
    if (excess >= LEAST_UNSEEN_RUNNING)
        give_unseen(weights, pool, excess);
}

static void share_wait(struct weights *weights, struct time_pool *pool)
{
    const struct interval *wait = &pool->last;
    if (wait->stack) {
        pool->last_seen = pool->unseen_waits ? wait->stack : NULL;
    } else if (++pool->unseen_waits > (uint64_t)wait->odds * LONGEST_FAIR_GAP) {
        pool->last_seen = NULL; /* samples were lost, or are in step with a loop */
    } else {
        return;
    }
    give(weights, pool, *wait, pool->time);
    pool->unseen_waits = 0;
}

/* Looks find nearly all long waits, so the few that they miss are no fair sample of those. */
static bool stands_alone(const struct interval *wait)
{
    return !wait->odds || (wait->was_looked_at && wait->end - wait->start >= LONG_WAIT);
}

void weights_add(struct weights *weights, const struct interval *interval)
{
    const uint64_t length = interval->end - interval->start;
    if (interval->state != THREAD_RUNNING && stands_alone(interval)) {
        if (length)
            array_push(&weights->ready, *interval);
        return;
    }
    struct time_pool *pool = find_pool(weights, interval);
    pool->time += length;
    pool->last = *interval;
    (interval->state == THREAD_RUNNING ? share_running : share_wait)(weights, pool);
}

void weights_finish(struct weights *weights)
{
    array_for_each (pool, &weights->pools) {
        pool->last.stack = pool->last_seen;
        give(weights, pool, pool->last, pool->time);
    }
}
