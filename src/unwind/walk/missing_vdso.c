#include "unwind/walk/missing_vdso.h"

#include "unwind/walk/trial.h"

enum {
    MAX_FRAMES_SIZE = 256,
    MAX_INNER_CALLS = 3,
    MAX_ANCESTORS = 16,
    NO_SLOT = -1,
};

struct search {
    const struct walk *walk;
    size_t depth;
    const struct site *site;
};

static bool reaches_root(const struct search *search, const struct step *step)
{
    const struct frame_stack *stack = search->walk->stack;
    const size_t caller = search->depth + 1;
    /* With too small a frame, the caller finds the same return address once more. */
    return run_trial(search->walk, search->depth, *step) == OUTLOOK_WHOLE &&
           (stack->frames.count <= caller + 1 ||
            stack->frames.items[caller + 1].pc != stack->frames.items[caller].pc);
}

/* `slot` is where the return address is, from sp; negative for the link register. The step is final if that
 * holds a return address from which no walk succeeds. */
static struct step try_slot(const struct search *search, int32_t slot)
{
    const struct architecture *architecture = search->site->architecture;
    const int32_t word = architecture->word_size;
    /* Only arm64 saves the return address below a frame's locals. */
    const int32_t least = slot < 0 ? 0 : slot + word,
                  most = architecture->return_restores_lr ? MAX_FRAMES_SIZE : least;
    for (int32_t size = least; size <= most; size += 2 * word) {
        for (int has_record = slot >= word; has_record >= 0; has_record--) {
            struct rule rule;
            rule_init(&rule, architecture, SOURCE_ANALYSIS);
            rule.cfa.offset = size;
            if (slot >= 0)
                rule.return_address = location_memory(architecture->sp, slot);
            if (has_record)
                rule.registers[architecture->record.pointer] = location_memory(architecture->sp, slot - word);
            rule_finish(&rule, architecture);
            const struct rule *kept = site_cache_keep_rule(search->walk->scope->cache, &rule);
            const struct step step = try_rule(search->walk, search->depth, kept, CONFIDENCE_GUESS);
            if (!step.site || step.site->role != ROLE_AFTER_CALL || step.site->callee)
                return stop(END_NO_RULE);
            if (reaches_root(search, &step))
                return step;
        }
    }
    return (struct step){.end = END_NO_RULE, .is_final = slot >= 0};
}

/* The slot of the first frame record that returns out of the vDSO. */
static int64_t find_outermost_record(const struct search *search)
{
    struct frame_stack *stack = search->walk->stack;
    const struct record_layout *record = &stack->architecture->record;
    uint64_t pointer, return_address;
    if (!frame_stack_register(stack, search->depth, record->pointer, &pointer))
        return NO_SLOT;
    for (int calls = 0; calls <= MAX_INNER_CALLS; calls++) {
        const uint64_t slot = pointer + (uint64_t)record->return_address;
        if (!frame_stack_read(stack, slot, stack->architecture->word_size, &return_address))
            break;
        const struct site *site = site_returned_to(search->walk->scope, &return_address);
        if (!site || site->binary != search->site->binary)
            return (int64_t)(slot - stack->frames.items[search->depth].sp);
        frame_stack_read(stack, pointer + (uint64_t)record->saved_pointer, stack->architecture->word_size,
                         &pointer);
    }
    return NO_SLOT;
}

/* The callers that the latest trial went through. */
struct ancestors {
    size_t count;
    uint64_t pcs[MAX_ANCESTORS];
};

static void note_ancestors(const struct search *search, struct ancestors *ancestors)
{
    const struct frame_stack *stack = search->walk->stack;
    for (size_t depth = search->depth + 1; depth < stack->frames.count && ancestors->count < MAX_ANCESTORS;
         depth++)
        ancestors->pcs[ancestors->count++] = stack->frames.items[depth].pc;
}

static bool is_ancestor(const struct ancestors *ancestors, const struct step *step)
{
    for (size_t i = 0; i < ancestors->count; i++)
        if (ancestors->pcs[i] == step->pointer - step->site->is_thumb)
            return true;
    return false;
}

struct step leave_missing_vdso(const struct walk *walk, size_t depth, const struct site *site)
{
    const struct search search = {walk, depth, site};
    const struct architecture *architecture = site->architecture;
    const int32_t word = architecture->word_size;
    const int64_t record_slot = find_outermost_record(&search);
    struct step nearest = stop(END_NO_RULE);
    struct ancestors ancestors = {0};
    for (int32_t slot = has_link_register(architecture) ? -word : 0; slot < MAX_FRAMES_SIZE; slot += word) {
        /* The 64-bit vDSOs keep frame records, so outside a prologue there is only one place to look. */
        if (slot > word && slot != record_slot && !architecture->has_other_records)
            continue;
        const struct step step = try_slot(&search, slot);
        if (!nearest.site && step.is_final)
            break;
        if (step.site && !nearest.site) {
            nearest = step;
            note_ancestors(&search, &ancestors);
        } else if (step.site && !is_ancestor(&ancestors, &step)) {
            return stop(END_NO_RULE); /* one of the two is left over from an earlier call */
        }
    }
    return nearest;
}
