/* What one thread made of the call chains that it met lately. Chains repeat far more than snapshots do, and
 * looking one up costs a fraction of checking its frames again. A zeroed structure is empty. */
#pragma once

#include "process/sample_unwinder.h"
#include "resolve/stacks.h"

/* 128 bits of all that decides how a sample unwinds. */
struct chain_key {
    uint64_t place, check;
};

struct known_chain {
    struct chain_key key;
    struct stack_fingerprint fingerprint;
    struct module *blamed;
    uint32_t depth;
    uint8_t end; /* enum stack_end */
    bool has_gap, lacks_link_register, lacks_snapshot;
};

struct known_chains {
    struct known_chain *slots;
};

void known_chains_deinit(struct known_chains *known);

/* False if more than the key would matter: the sample has a snapshot, or its code may change over time. */
bool chain_key_of(const struct unwind_request *request, struct chain_key *key);

/* A hint that the key will soon be looked up. */
void known_chains_expect(struct known_chains *known, struct chain_key key);
/* On success `unwound` has the number of frames, but not the frames. */
bool known_chains_find(struct known_chains *known, struct chain_key key, struct unwound *unwound,
                       struct stack_fingerprint *fingerprint);
/* It may take the place of another. */
void known_chains_add(struct known_chains *known, struct chain_key key, const struct unwound *unwound,
                      struct stack_fingerprint fingerprint);
