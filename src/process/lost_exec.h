/* A buffer that overflows loses the records of an exec along with the samples. The old program's mappings
 * would then name the new one's code, if both lie at a fixed address. Libraries and stacks lie at random
 * ones, so samples can show whether they have moved. */
#pragma once

#include "perfdata/sample.h"
#include "process/address_space.h"

enum {
    MAX_LANDMARKS = 4,
    EARLY_SAMPLES = 16, /* of a program, from each of which landmarks are taken */
};

/* Where a process's samples were before any loss. A forked child starts with its parent's. */
struct landmarks {
    uint64_t returns[MAX_LANDMARKS]; /* the outermost of recent chains, if in a library */
    uint64_t sp;                     /* on the main stack */
};

/* Of one process, since its last exec. A zeroed one is ready. */
struct exec_watch {
    struct landmarks landmarks;
    uint64_t samples, losses;
    uint32_t samples_to_watch; /* nonzero from a loss until the matter is settled */
    bool is_in_doubt;          /* only `mapped_since` may be believed */
    struct address_space *mapped_before, *mapped_since;
};

/* Call it before the process's `space` changes. `losses` counts those in the recording so far. */
void exec_watch_catch_up(struct exec_watch *watch, struct address_space *space, uint64_t losses);
void exec_watch_examine(struct exec_watch *watch, struct address_space *space, const struct sample *sample,
                        enum arch arch);
void exec_watch_deinit(struct exec_watch *watch);

static inline bool exec_watch_wants_sample(struct exec_watch *watch)
{
    const uint64_t number = watch->samples++;
    return watch->samples_to_watch || number < EARLY_SAMPLES || number % 256 == 0;
}
