/* The frames and binaries that each side has shown, before it is known which of them are the same. */
#pragma once

#include "compare/comparison.h"

/* All of a side's binaries that have one stable name. Equal strings are the same pointer, here and below. */
struct seen_binary {
    enum side side;
    const char *stable_name, *name;
    struct build_id build_id;      /* none if it is not known, or not always the same */
    bool knows_inlining;           /* its inlined calls are frames */
    double weight, unnamed_weight; /* of its frames */
};

struct seen_frame {
    const char *name;
    const char *parameters, *file; /* null where unknown */
    uint32_t binary;
    uint8_t origin; /* enum code_origin */
    bool has_name, is_inlined, is_outlined_part;
};

struct sightings {
    ARRAY(struct seen_binary) binaries;
    struct interner binary_keys, frames;
};

/* Gives `run` its rows. Their stacks, in the comparison's `stack_keys`, hold the numbers of seen frames. */
void sightings_add(struct comparison *comparison, struct run *run, const struct tally *tally);
void sightings_destroy(struct sightings *sightings);

static inline const struct seen_frame *seen_frame(const struct sightings *sightings, uint32_t frame)
{
    return interned(&sightings->frames, frame);
}
