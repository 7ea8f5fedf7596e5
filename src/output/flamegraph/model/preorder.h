/* Goes through a profile's rows as a walk of their call tree would, without building that tree. */
#pragma once

#include "output/flamegraph/model/profile.h"

/* What makes two frames one node. */
enum node_identity {
    NODE_OF_FRAME,
    NODE_OF_FUNCTION,
};

struct preorder_step {
    uint32_t row;
    struct frame_numbers stack;
    size_t shared; /* how many of its nodes the row before had too */
    size_t left;   /* how many others that one had */
};

struct preorder {
    struct flame_profile *profile;
    enum node_identity identity;
    struct ordered_row *rows;
    uint32_t next;
    ARRAY(uint32_t) nodes; /* of the last row, or of a pivot while sorting */
};

void preorder_init(struct preorder *order, struct flame_profile *profile, enum node_identity identity);
void preorder_deinit(struct preorder *order);

/* The rows under any node follow each other, and those that end in it come first. False after the last. */
bool preorder_next(struct preorder *order, struct preorder_step *step);
