/* A tally as a flame graph's profile. */
#pragma once

#include "output/flamegraph/model/profile.h"
#include "profile/tally.h"

enum weights_wanted {
    ONE_WEIGHT,  /* the tally's */
    ALL_WEIGHTS, /* samples and the threads' time, whichever of them the tally counts */
};

struct recorded_profile {
    struct flame_profile profile;
    bool splits_lines;
    uint64_t start_time;
    /* The rows and moments of the second follow those of the first. */
    struct recorded_part {
        const struct tally *tally; /* null for none */
        struct tally own;          /* that, unless it is the caller's */
        ARRAY(struct labelled_thread) threads;
    } parts[2];
    ARRAY(uint32_t) frames; /* plus one, by the number that the names gave it */
    ARRAY(uint32_t) stack;
};

void recorded_profile_init(struct recorded_profile *recorded, const struct tally *tally, const char *title,
                           bool splits_lines, enum weights_wanted wanted);
void recorded_profile_deinit(struct recorded_profile *recorded);
