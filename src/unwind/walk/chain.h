/* Checks and repairs the user part of a chain that the kernel made by following frame pointers. */
#pragma once

#include "base/cursor.h"
#include "unwind/backtrace.h"
#include "unwind/sites/site_cache.h"

/* Begins with the frame at `site`, which `via` has found by `pointer`: the sampled one, or the last of a
 * snapshot. `entries` holds the return addresses that the kernel found from that frame's frame pointer on. */
void walk_chain(const struct site_scope *scope, const struct task *task, struct site *site, uint64_t pointer,
                uint8_t via, struct cursor entries, struct backtrace *backtrace);

/* The rest is for an architecture's hooks. */

struct chain_walk {
    const struct site_scope *scope;
    const struct task *task;
    struct cursor entries;
    struct backtrace *backtrace;

    struct site *last;      /* of the latest frame */
    struct site *unchecked; /* the first whose code was not at hand */
    bool is_broken;         /* the latest frame's caller is not the next entry */
    bool is_clobbered;      /* and the frame pointer may have been anything */
    size_t
        clobbered_at; /* the number of frames before the last gap with a clobbered frame pointer; else zero */
    size_t gap_at;    /* the same for the last gap of any kind */
    struct site *before_gap, *after_gap;
    bool met_sentinel;
    bool has_dropped; /* an entry has been passed over since the latest frame */
};

static inline bool is_return_address(const struct site *site)
{
    return site && site->role != ROLE_NONE && site->role != ROLE_SENTINEL &&
           site->role != ROLE_FUNCTION_START;
}

/* Adds the frame at `site`, after a gap if the chain is broken. False when there is no room for it. */
bool chain_add(struct chain_walk *walk, struct site *site, uint64_t pointer, uint8_t via);
/* The same for the sampled link register, if it holds the caller of a first frame that has no record. */
bool chain_add_link_register(struct chain_walk *walk, uint64_t lr);
/* If so, the link register was left by a call of its own, or by recursion: there is no telling which. */
bool may_return_to_itself(const struct site *interrupted, const struct site *returns_to);
