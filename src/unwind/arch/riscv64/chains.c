/* Chains from a RISC-V kernel. Its first entry is the link register, whatever that holds, and stands in place
 * of the return address in the first record. */
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/arch/lr_chains.h"
#include "unwind/arch/riscv64/riscv64.h"
#include "unwind/arch/skipped_caller.h"
#include "unwind/sites/tail_calls.h"

/* A far call builds its target in ra. */
static bool is_within_far_call(struct site_cache *cache, struct site *site)
{
    static const char key;
    bool *is_within = site_find_note(site, &key);
    struct site_code located;
    struct instruction before;
    if (!is_within) {
        is_within = site_add_note(&cache->sites, site, &key, sizeof *is_within);
        *is_within = site_locate(site, &located) && step_back(&located.code, &located.at, &before) &&
                     before.flow == FLOW_NEXT && before.effect_count == 1 &&
                     before.effects[0].operation == OP_ADD_CONSTANT &&
                     before.effects[0].value == site->architecture->lr;
    }
    return *is_within;
}

/* ra is the same as the return address in the record, until the function makes a call. */
static bool take_in_linked_function(struct chain_walk *walk, uint64_t lr)
{
    struct site *site =
        is_within_far_call(walk->scope->cache, walk->last) ? NULL : site_returned_to(walk->scope, &lr);
    walk->met_sentinel = site && site->role == ROLE_SENTINEL;
    walk->is_broken = !is_return_address(site) || may_return_to_itself(walk->last, site);
    return walk->is_broken || chain_add(walk, site, lr, SOURCE_LINK_REGISTER);
}

enum pointer_state {
    POINTER_CALLERS,
    POINTER_AT_HALF_RECORD, /* gcc's leaves save only s0, where a record has ra */
    POINTER_SWITCHED,       /* sp has left the stack, and s0 and ra follow it one by one */
    POINTER_UNKNOWN,
};

static enum pointer_state replay_pointer(struct explorer *explorer, const struct site *site)
{
    const struct architecture *architecture = site->architecture;
    const unsigned pointer = architecture->record.pointer;
    const bool is_kept = site->rule_count && !register_in(site->rules[0]->changed, pointer);
    struct site_code located;
    if (!site_locate(site, &located) || !located.code.bytes.size)
        return is_kept ? POINTER_CALLERS : POINTER_UNKNOWN;
    uint64_t start, end;
    const struct replay_query query = {located.at,
                                       .start = site_find_function(&located, &start, &end) ? start : 0};
    struct replayed replayed;
    replay(explorer, &located.code, &query, &replayed);
    const struct value sp = replayed.machine.registers[architecture->sp];
    if (replayed.confidence == CONFIDENCE_PROVEN && sp.kind != VALUE_UNKNOWN && sp.base != architecture->sp)
        return POINTER_SWITCHED;
    if (is_kept)
        return POINTER_CALLERS;
    if (replayed.confidence == CONFIDENCE_NONE)
        return POINTER_UNKNOWN;
    const struct value value = replayed.machine.registers[pointer];
    if (value_equals(value, value_initial(architecture->sp)))
        return POINTER_AT_HALF_RECORD;
    return value_equals(value, value_initial(pointer)) && replayed.confidence == CONFIDENCE_PROVEN
               ? POINTER_CALLERS
               : POINTER_UNKNOWN;
}

/* In a function that has no whole record. */
static enum pointer_state pointer_state(struct site_cache *cache, struct site *site)
{
    static const char key;
    enum pointer_state *state = site_find_note(site, &key);
    if (!state) {
        state = site_add_note(&cache->sites, site, &key, sizeof *state);
        *state = replay_pointer(&cache->explorer, site);
    }
    return *state;
}

static void drop_remaining_entries(struct chain_walk *walk)
{
    cursor_skip(&walk->entries, cursor_left(&walk->entries));
}

/* The kernel takes the word below a half record for the next frame pointer, and it is often one that an
 * earlier callee has left. That is right if the latest frame made that call too, and the next entry then
 * leads to this frame. */
static void pass_half_record(struct chain_walk *walk)
{
    struct cursor entries = walk->entries;
    uint64_t pointer = cursor_u64(&entries);
    const struct site *next = site_returned_to(walk->scope, &pointer);
    walk->is_broken =
        !next || !next->callee || walk->last->record_state != RECORD_LINKED ||
        function_reaches(walk->scope, pointer + (next->callee - next->offset), walk->last) != JUMPS_THERE;
    walk->is_clobbered = false;
    if (walk->is_broken)
        drop_remaining_entries(walk);
}

static bool take_first_entry(struct chain_walk *walk)
{
    const uint64_t lr = cursor_u64(&walk->entries);
    struct site *sampled = walk->last;
    if (sampled->record_state == RECORD_LINKED)
        return take_in_linked_function(walk, lr);
    const enum pointer_state pointer = pointer_state(walk->scope->cache, sampled);
    if (pointer == POINTER_SWITCHED) {
        drop_remaining_entries(walk);
        return true;
    }
    walk->is_clobbered &= pointer != POINTER_CALLERS;
    switch (sampled->record_state) {
    case RECORD_CALLER_IN_LR:
    case RECORD_CALLER_MAYBE_IN_LR:
    case RECORD_UNKNOWN:
        if (!chain_add_link_register(walk, lr))
            return false;
        break;
    default:
        break;
    }
    /* The first record was not the sampled function's, so a caller of its caller is missing. */
    walk->is_broken = true;
    walk->has_dropped = walk->last == sampled;
    if (pointer == POINTER_AT_HALF_RECORD)
        pass_half_record(walk);
    return true;
}

/* Such as the half record of a leaf that a signal has interrupted. */
static bool is_garbage_from_here(const struct chain_walk *walk, struct site *next)
{
    (void)walk;
    return !next || next->role == ROLE_NONE;
}

const struct chain_hooks riscv64_chains = {
    .lr_is_caller = lr_is_always_caller,
    .take_first_entry = take_first_entry,
    .is_garbage_from_here = is_garbage_from_here,
    .calls_another = calls_another_function,
    .restore_skipped_caller = restore_deduced_caller,
};
