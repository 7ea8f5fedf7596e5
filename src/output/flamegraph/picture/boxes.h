/* The boxes of a picture: only those that are wide enough to be drawn take memory. */
#pragma once

#include "output/flamegraph/model/profile.h"

enum {
    BOX_LINES = 3,
};

struct box_line {
    uint32_t frame;
    uint64_t weight;
};

struct box {
    uint32_t function, depth;
    uint32_t parent; /* an index */
    uint64_t start;  /* the weight to its left */
    uint64_t weight, self, samples;
    uint64_t weight_before, self_before; /* in a comparison; the rest of each is after */
    struct box_line lines[BOX_LINES];    /* the heaviest; those that it lacks have no weight */
};

struct boxes {
    ARRAY(struct box) list; /* the root first */
    uint32_t depth;
    bool is_pruned; /* some were left out */
};

/* Children stand in the order of their names. */
void boxes_init(struct boxes *boxes, struct flame_profile *profile, double least_percent);
void boxes_deinit(struct boxes *boxes);
