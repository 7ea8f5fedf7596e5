/* Calls that are made on another stack: signal handlers under sigaltstack(), libgcc's __morestack, OCaml 5's
 * fibers and its calls of C, and the like. Their tables lead back correctly, but out of the snapshot. */
#include "unwind/runtime.h"
#include "unwind/walk/step.h"

enum {
    MAX_SNAPSHOT_SIZE = 1 << 16, /* what lies nearer than this is only cut off, on whichever stack it is */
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

/* Whether, in the order of memory, sp gets a value that does not stem from sp. alloca() makes none. */
static bool loads_new_sp(const struct code *code, struct position at, uint64_t end)
{
    const struct architecture *architecture = code->architecture;
    uint64_t from_sp = REGISTER_BIT(architecture->sp);
    for (struct instruction instruction; at.address < end && code_decode(code, at, &instruction);
         at.address += instruction.size) {
        if (is_call(&instruction))
            from_sp &= architecture->callee_saved | REGISTER_BIT(architecture->sp);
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

static bool function_loads_new_sp(struct site_cache *cache, struct site *site)
{
    static const char key;
    bool *loads = site_find_note(site, &key);
    if (loads)
        return *loads;
    loads = site_add_note(&cache->sites, site, &key, sizeof *loads);
    struct site_code located;
    uint64_t start, end;
    if (site_locate(site, &located)) {
        site_find_function(&located, &start, &end);
        *loads = located.at.address - start < MAX_FUNCTION_SIZE &&
                 loads_new_sp(&located.code,
                              (struct position){start, site_isa_candidates(site, &located).likelier.isa},
                              located.at.address);
    }
    return *loads;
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
    frame_stack_apply(stack, depth, rule, &return_address);
    const uint64_t cfa = stack->frames.items[depth].cfa;
    return (cfa ? cfa - stack->snapshot.sp : stack->wanted_size) > MAX_SNAPSHOT_SIZE &&
           function_loads_new_sp(walk->scope->cache, site);
}

const struct runtime other_stacks_runtime = {.name = "other-stacks", .switches_stack = switches_stack};
