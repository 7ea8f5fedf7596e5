#include "usage/suggestion.h"

#include "base/compiler.h"

#include <stdbool.h>
#include <string.h>

enum {
    MAX_LENGTH = 32,
};

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[MAX_LENGTH + 1][MAX_LENGTH + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            size_t least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = MIN(least, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    const size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    if (typed_length > MAX_LENGTH || length > MAX_LENGTH)
        return;
    const bool is_abbreviation =
        typed_length >= 3 && strncmp(candidate, suggestion->typed, typed_length) == 0;
    const size_t distance =
        is_abbreviation ? 1 : edit_distance(suggestion->typed, typed_length, candidate, length);
    if (distance <= (typed_length + 1) / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
