/* Each thread's samples and waits, in the order of time. */
#pragma once

#include "output/firefox/code.h"

struct moment {
    uint64_t time; /* nanoseconds from the profile's start */
    uint64_t weight;
    uint32_t stack;
    enum thread_state state;
};

struct track {
    const struct tally_thread *thread; /* under the last of its names */
    uint64_t named_at;
    uint32_t origin; /* numbers the hosts, or the parts of a split, as their pids may clash */
    ARRAY(struct moment) samples, waits;
};

/* A zeroed one is empty. */
struct tracks {
    ARRAY(struct track) list; /* by origin, process and thread, once sorted */
    struct interner numbers, origins;
    uint64_t start; /* on the tallies' axis */
};

/* The tallies must outlast the tracks. */
void tracks_add_samples(struct tracks *tracks, const struct tally *tally, struct code_tables *code);
void tracks_add_waits(struct tracks *tracks, const struct tally *tally, struct code_tables *code);
void tracks_sort(struct tracks *tracks);
void tracks_deinit(struct tracks *tracks);
