#include "compare/turns.h"

enum {
    MIN_PAIRS = 4, /* pairing halves the degrees of freedom */
};

static int by_start(const void *a, const void *b)
{
    const struct run *first = *(const struct run *const *)a, *second = *(const struct run *const *)b;
    int order = strcmp(first->host, second->host);
    order = order ? order : COMPARE(first->summary.first_time, second->summary.first_time);
    return order ? order : COMPARE(first, second);
}

void turns_init(struct turns *turns, const struct comparison *comparison)
{
    const size_t count = comparison->runs.count;
    const struct run **runs = allocate(count, sizeof(const struct run *));
    for (size_t i = 0; i < count; i++)
        runs[i] = &comparison->runs.items[i];
    qsort(runs, count, sizeof(const struct run *), by_start);
    size_t pairs = 0;
    for (size_t i = 1; i < count; i++) {
        const bool is_pair = runs[i]->side != runs[i - 1]->side && runs[i]->host == runs[i - 1]->host;
        pairs += is_pair;
        i += is_pair;
    }
    *turns = (struct turns){runs, MAX(pairs, 1), pairs >= MIN_PAIRS && 2 * pairs == count};
}

void turns_deinit(struct turns *turns)
{
    free(turns->runs);
}
