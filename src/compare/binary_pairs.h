/* Which binary before is which after: the one of the same stable name, or else of the same functions. */
#pragma once

#include "compare/sightings.h"

struct binary_pair {
    const struct seen_binary *sides[SIDE_COUNT]; /* one may be null */
    bool is_one_build;
    bool lacks_names;    /* on one side, so it is compared as a whole */
    bool knows_inlining; /* on each side that has it */
};

struct binary_pairs {
    ARRAY(struct binary_pair) pairs;
    uint32_t *of_binary; /* by seen binary */
};

void binary_pairs_init(struct binary_pairs *pairs, const struct sightings *sightings,
                       struct warnings *warnings);
void binary_pairs_deinit(struct binary_pairs *pairs);

static inline const char *binary_pair_name(const struct binary_pair *pair)
{
    return pair->sides[pair->sides[SIDE_AFTER] ? SIDE_AFTER : SIDE_BEFORE]->name;
}
