/* A JVM without frame pointers gives itself away in two ways. C2 uses the register for data, so chains break
 * off in compiled methods. C1 leaves it alone, so no compiled method ever seems to be called by another. */
#include "process/generated_chains.h"

#include "base/hash.h"
#include "jit/jit.h"
#include "jit/producer.h"
#include "perfdata/format.h"
#include "process/code_place.h"

enum {
    /* Each whole chain takes one point away. With frame pointers, a chain can break only in a prologue. */
    BROKEN_IN_PROLOGUE = 2,
    BROKEN_IN_BODY = 16,
    CONVINCING_SCORE = 40,
    MAX_PROLOGUE_END = 96,
    CONVINCING_METHODS = 8,
    SAMPLES_PER_LOOK = 16, /* while only the warning is at stake */
};

bool generated_chains_omit_records(const struct generated_chains *chains)
{
    return chains->broken_score >= CONVINCING_SCORE ||
           (!chains->has_compiled_caller && __builtin_popcountll(chains->methods_seen) >= CONVINCING_METHODS);
}

static struct cursor user_entries(const struct sample *sample)
{
    struct cursor chain =
        cursor_over(sample->deferred_chain.size ? sample->deferred_chain : sample->chain, sample->swap);
    for (struct cursor next = chain; cursor_left(&next);)
        if (cursor_u64(&next) == (uint64_t)PERF_CONTEXT_USER)
            return next;
    return sample->deferred_chain.size ? chain : (struct cursor){0};
}

/* Null unless a perf map is all that describes the code at `address`. */
static struct jit *find_function(const struct address_space *space, uint64_t address, uint64_t time,
                                 struct jit_function *function)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (!mapping || !mapping->binary->jit)
        return NULL;
    const struct code_place place = place_in_mapping(space, mapping, address, time);
    struct jit *jit = binary_of(place.module)->jit;
    return jit_find_function(jit, place.offset, function) && !function->code.size ? jit : NULL;
}

static bool is_method(const struct jit_function *function)
{
    return strcmp(function->producer, PRODUCER_HOTSPOT) == 0;
}

void generated_chains_note(struct generated_chains *chains, const struct address_space *space,
                           const struct sample *sample)
{
    if (chains->broken_score >= CONVINCING_SCORE || sample->event->excludes_user_chain)
        return;
    struct cursor entries = user_entries(sample);
    const uint64_t pc = cursor_u64(&entries), next = cursor_u64(&entries);
    const struct mapping *mapping = address_space_find(space, pc);
    if (!mapping || !mapping->binary->jit)
        return;
    mapping = address_space_find(space, next);
    const bool is_broken = !mapping || !mapping->is_executable;
    const bool is_undecided = chains->methods_seen && !chains->has_compiled_caller;
    chains->broken_score -= !is_broken && chains->broken_score;
    if (chains->samples++ % SAMPLES_PER_LOOK && !is_broken && !is_undecided)
        return;

    struct jit_function function, caller;
    const struct jit *jit = find_function(space, pc, sample->time, &function);
    if (jit && !sample->register_abi && strcmp(function.producer, PRODUCER_CPYTHON) != 0 &&
        !chains->has_warned) {
        jit_warn_of_chains(jit);
        chains->has_warned = true;
    }
    if (!jit || !is_method(&function))
        return;
    chains->methods_seen |= UINT64_C(1) << hash_combine(0, function.address) % 64;
    if (is_broken)
        chains->broken_score +=
            pc - function.address < MAX_PROLOGUE_END ? BROKEN_IN_PROLOGUE : BROKEN_IN_BODY;
    else if (find_function(space, next - 1, sample->time, &caller) && is_method(&caller))
        chains->has_compiled_caller = true;
}
