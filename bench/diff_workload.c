/* Five functions of unlike kinds, which take turns, for measuring `unspool diff` on real runs.
 *
 *     diff_workload ROUNDS MIX CHASE SORT DIVIDE SCAN
 *
 * The last five are the amounts of work that each does in a round. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATE __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes): built by gcc

enum {
    LINKS = 1 << 16,
    KEYS = 64,
    TEXT_SIZE = 4096,
};

static uint32_t links[LINKS];
static uint8_t text[TEXT_SIZE];

SEPARATE static uint64_t mix(uint64_t value, long count)
{
    for (long i = 0; i < count; i++)
        value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + 1;
    return value;
}

SEPARATE static uint64_t chase(uint64_t value, long count)
{
    uint32_t at = value % LINKS;
    for (long i = 0; i < count; i++)
        at = links[at];
    return value + at;
}

SEPARATE static uint64_t sort(uint64_t value, long count)
{
    uint32_t keys[KEYS] = {0};
    for (long i = 0; i < count; i++) {
        value = value * UINT64_C(6364136223846793005) + 1;
        const uint32_t key = (uint32_t)(value >> 32);
        long at = i % KEYS;
        for (; at && keys[at - 1] > key; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
    return value + keys[0];
}

SEPARATE static uint64_t divide(uint64_t value, long count)
{
    double sum = (double)(value % KEYS);
    for (long i = 0; i < count; i++)
        sum = 1 + 3 / (sum + 1);
    return value + (uint64_t)sum;
}

SEPARATE static uint64_t scan(uint64_t value, long count)
{
    for (long i = 0; i < count; i++)
        value += text[i % TEXT_SIZE] == (uint8_t)i;
    return value;
}

int main(int count, char **arguments)
{
    uint64_t (*const functions[])(uint64_t, long) = {mix, chase, sort, divide, scan};
    enum {
        FUNCTIONS = sizeof functions / sizeof *functions
    };
    if (count != 2 + FUNCTIONS)
        return 2;
    long amounts[1 + FUNCTIONS];
    for (int i = 0; i <= FUNCTIONS; i++)
        amounts[i] = strtol(arguments[i + 1], NULL, 10);
    for (uint32_t i = 0; i < LINKS; i++)
        links[i] = (i * 40505 + 12345) % LINKS;
    memcpy(text, links, sizeof text);
    uint64_t value = 1;
    for (long round = 0; round < amounts[0]; round++)
        for (int i = 0; i < FUNCTIONS; i++)
            value = functions[i](value, amounts[i + 1]);
    return value == 0;
}
