/* Calls that are made on another stack: signal handlers under sigaltstack(), libgcc's __morestack, OCaml 5's
 * fibers and its calls of C, and the like. Their tables lead back correctly, but out of the snapshot. */
#include "unwind/runtime.h"
#include "unwind/walk/step.h"

enum {
    MAX_SNAPSHOT_SIZE = 1 << 16, /* what lies nearer than this may only be cut off */
    MAX_FUNCTION_SIZE = 1 << 16,
};

/* The interrupted frame, or the caller that its link register gave, is far from the signal's trampoline. */
static bool has_left_signal_stack(const struct frame_stack *stack, size_t depth)
{
    const struct walked_frame *frames = stack->frames.items;
    const size_t interrupted = frames[depth].is_interrupted ? depth : depth - 1;
    return interrupted && frames[interrupted].is_interrupted &&
           frames[interrupted].sp - frames[interrupted - 1].sp > MAX_SNAPSHOT_SIZE;
}

/* Whether, in the order of memory, sp gets a value that does not stem from sp. alloca() makes none. A result
 * that the decoder cannot describe may stem from sp, and is taken to if `wants_proof`. */
static bool loads_new_sp(const struct code *code, struct position at, uint64_t end, bool wants_proof)
{
    const struct architecture *architecture = code->architecture;
    uint64_t from_sp = REGISTER_BIT(architecture->sp);
    for (struct instruction instruction; at.address < end && code_decode(code, at, &instruction);
         at.address += instruction.size) {
        if (is_call(&instruction))
            from_sp &= architecture->callee_saved | REGISTER_BIT(architecture->sp);
        from_sp |= wants_proof ? instruction.clobbered : 0;
        for (size_t i = 0; i < instruction.effect_count; i++) {
            const struct effect *effect = &instruction.effects[i];
            if (effect->operation == OP_STORE)
                continue;
            const bool is_from_sp = effect->operation != OP_LOAD && from_sp >> effect->base & 1;
            if (effect->value == architecture->sp && !is_from_sp &&
                !register_in(architecture->frame_pointers, effect->base))
                return true;
            if (effect->value != architecture->sp &&
                !register_in(architecture->frame_pointers, effect->value))
                from_sp = (from_sp & ~(UINT64_C(1) << effect->value)) | (uint64_t)is_from_sp << effect->value;
        }
    }
    return false;
}

struct new_sp {
    bool is_likely, is_proven;
};

static const struct new_sp *examine_function(struct site_cache *cache, struct site *site)
{
    static const char key;
    struct new_sp *new_sp = site_find_note(site, &key);
    if (new_sp)
        return new_sp;
    new_sp = site_add_note(&cache->sites, site, &key, sizeof *new_sp);
    struct site_code located;
    uint64_t start, end;
    if (!site_locate(site, &located))
        return new_sp;
    site_find_function(&located, &start, &end);
    const struct position first = {start, site_isa_candidates(site, &located).likelier.isa};
    new_sp->is_likely = located.at.address - start < MAX_FUNCTION_SIZE &&
                        loads_new_sp(&located.code, first, located.at.address, false);
    new_sp->is_proven = new_sp->is_likely && loads_new_sp(&located.code, first, located.at.address, true);
    return new_sp;
}

static bool switches_stack(const struct snapshot_walk *walk, size_t depth, struct site *site)
{
    struct frame_stack *stack = walk->stack;
    if (has_left_signal_stack(stack, depth))
        return true;
    if (!site->rule_count)
        return false;
    const struct rule *rule = site->rules[0];
    if (rule_is_root(rule) || rule->saves_sp ||
        (rule->cfa.kind == LOCATION_VALUE && rule->cfa.base == site->architecture->sp))
        return false;
    uint64_t return_address;
    stack->wanted_size = 0;
    if (frame_stack_apply(stack, depth, rule, &return_address) || !stack->wanted_size)
        return false;
    /* A frame that saves its caller's sp does so near that place, unless it is the first of its stack. */
    if (location_is_expression(rule->cfa) && stack->frames.items[depth].cfa &&
        stack->wanted_size > MAX_SNAPSHOT_SIZE)
        return true;
    const struct new_sp *new_sp = examine_function(walk->scope->cache, site);
    /* A function with a frame pointer also loads sp to free an array of variable length. */
    return stack->wanted_size > MAX_SNAPSHOT_SIZE
               ? new_sp->is_likely
               : new_sp->is_proven && (rule->has_expression ||
                                       !register_in(site->architecture->frame_pointers, rule->cfa.base));
}

const struct runtime other_stacks_runtime = {.name = "other-stacks", .switches_stack = switches_stack};
