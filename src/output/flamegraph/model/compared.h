/* A comparison as a flame graph's profile. Each stack is a row of each side, and the first measure adds the
 * sides up, so that what has vanished is as wide as what is new. */
#pragma once

#include "compare/changes.h"
#include "output/flamegraph/model/profile.h"

struct compared_profile {
    struct flame_profile profile;
    const struct comparison *comparison;
    ARRAY(uint32_t) frames; /* by the comparison's function */
    ARRAY(uint32_t) stack;
};

/* The warnings go into its head, since they tell what may fake a change. */
void compared_profile_init(struct compared_profile *compared, const struct changes *changes,
                           struct warnings *warnings);
void compared_profile_deinit(struct compared_profile *compared);
