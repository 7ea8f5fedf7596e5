#include "resolve/known_chains.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/prefetch.h"

enum {
    SLOT_COUNT = 1 << 15,
};

void known_chains_deinit(struct known_chains *known)
{
    free(known->slots);
}

/* The two halves see each word's bytes in opposite orders, so no two words look alike to both. */
static ALWAYS_INLINE struct chain_key mix(struct chain_key key, uint64_t word)
{
    return (struct chain_key){hash_combine(key.place, word),
                              hash_combine(key.check, __builtin_bswap64(word))};
}

static ALWAYS_INLINE struct chain_key mix_words(struct chain_key key, struct span words)
{
    for (struct cursor cursor = cursor_over(words, false); cursor_left(&cursor) >= sizeof(uint64_t);)
        key = mix(key, cursor_u64(&cursor));
    return key;
}

bool chain_key_of(const struct unwind_request *request, struct chain_key *key)
{
    const struct sample *sample = request->sample;
    if (sample->user_stack_room || address_space_has_generated_code(request->user_space) ||
        address_space_has_generated_code(request->kernel_space))
        return false;
    struct chain_key sum = {1, 2};
    sum = mix(sum, (uint64_t)sample->event->index << 32 | (uint64_t)sample->misc << 16 |
                       (uint64_t)sample->register_abi << 8 | request->kernel_arch);
    sum = mix(sum, (uint64_t)sample->chain.size << 32 | sample->deferred_chain.size);
    sum = mix(sum, address_space_version(request->user_space));
    sum = mix(sum, address_space_version(request->kernel_space));
    sum = mix(sum, sample->ip);
    const size_t cookie_size = sample->deferred_chain.size ? sizeof(uint64_t) : 0; /* it never repeats */
    sum = mix_words(sum, span_slice(sample->chain, 0, sample->chain.size - cookie_size));
    sum = mix_words(sum, sample->deferred_chain);
    sum = mix_words(sum, sample->lbr_stack);
    sum = mix_words(sum, sample->notes);
    *key = mix_words(sum, sample->user_registers);
    key->check |= 1; /* unlike a free slot's */
    return true;
}

static struct known_chain *slot_of(struct known_chains *known, struct chain_key key)
{
    if (UNLIKELY(!known->slots))
        known->slots = allocate_resident(SLOT_COUNT, sizeof *known->slots);
    return &known->slots[key.place % SLOT_COUNT];
}

void known_chains_expect(struct known_chains *known, struct chain_key key)
{
    prefetch((struct span){(const uint8_t *)slot_of(known, key), sizeof(struct known_chain)});
}

bool known_chains_find(struct known_chains *known, struct chain_key key, struct unwound *unwound,
                       struct stack_fingerprint *fingerprint)
{
    const struct known_chain *slot = slot_of(known, key);
    if (slot->key.place != key.place || slot->key.check != key.check)
        return false;
    *unwound = (struct unwound){
        .count = slot->depth,
        .end = (enum stack_end)slot->end,
        .blamed = slot->blamed,
        .has_gap = slot->has_gap,
        .lacks_link_register = slot->lacks_link_register,
        .lacks_snapshot = slot->lacks_snapshot,
    };
    *fingerprint = slot->fingerprint;
    return true;
}

void known_chains_add(struct known_chains *known, struct chain_key key, const struct unwound *unwound,
                      struct stack_fingerprint fingerprint)
{
    *slot_of(known, key) = (struct known_chain){
        .key = key,
        .fingerprint = fingerprint,
        .blamed = unwound->blamed,
        .depth = (uint32_t)unwound->count,
        .end = (uint8_t)unwound->end,
        .has_gap = unwound->has_gap,
        .lacks_link_register = unwound->lacks_link_register,
        .lacks_snapshot = unwound->lacks_snapshot,
    };
}
