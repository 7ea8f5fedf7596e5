/* The vDSO has no file on the target, so a sysroot lacks it; and perf cannot save the 32-bit one of an arm64
 * kernel. But its frames are small, and it is entered only by calls through a pointer or a stub. It calls
 * nothing outside itself, so other code returns into it only at a signal trampoline, where it holds those. */
#include "unwind/runtime.h"
#include "unwind/sites/signals.h"
#include "unwind/walk/hooks.h"
#include "unwind/walk/trial.h"

enum {
    MAX_FRAMES_SIZE = 256,
    MAX_INNER_CALLS = 3,
    MAX_ANCESTORS = 16,
    NO_SLOT = -1,
};

extern const struct runtime missing_vdso_runtime;

struct slot_search {
    const struct snapshot_walk *walk;
    size_t depth;
    const struct site *site;
};

static bool reaches_root(const struct slot_search *search, const struct step *step)
{
    const struct frame_stack *stack = search->walk->stack;
    const size_t caller = search->depth + 1;
    /* With too small a frame, the caller finds the same return address once more. */
    return run_trial(search->walk, search->depth, *step) == TRIAL_WHOLE &&
           (stack->frames.count <= caller + 1 ||
            stack->frames.items[caller + 1].pc != stack->frames.items[caller].pc);
}

/* `slot` is where the return address is, from sp; negative for the link register. `is_dead_end` if that
 * holds a return address from which no walk succeeds. */
static struct step try_slot(const struct slot_search *search, int32_t slot, bool *is_dead_end)
{
    const struct architecture *architecture = search->site->architecture;
    const int32_t word = architecture->word_size;
    const bool may_be_larger =
        slot < 0 ? architecture->vdso.has_leaf_frames : architecture->vdso.saves_lr_lowest;
    const int32_t least = slot < 0 ? 0 : slot + word, most = may_be_larger ? MAX_FRAMES_SIZE : least;
    for (int32_t size = least; size <= most; size += 2 * word) {
        for (int has_record = slot >= word; has_record >= 0; has_record--) {
            struct rule rule;
            rule_init(&rule, architecture, SOURCE_ANALYSIS);
            rule.runtime = runtime_via(&missing_vdso_runtime);
            rule.cfa.offset = size;
            if (slot >= 0)
                rule.return_address = location_memory(architecture->sp, slot);
            if (has_record)
                rule.registers[architecture->record.pointer] = location_memory(architecture->sp, slot - word);
            rule_finish(&rule, architecture);
            const struct step step = try_new_rule(search->walk, search->depth, &rule, CONFIDENCE_GUESS);
            if (!step.site || step.site->role != ROLE_AFTER_CALL || step.site->callee)
                return stop(END_NO_RULE);
            if (reaches_root(search, &step))
                return step;
        }
    }
    *is_dead_end = slot >= 0;
    return stop(END_NO_RULE);
}

/* The slot of the first frame record that returns out of the vDSO. */
static int64_t find_outermost_record(const struct slot_search *search)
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
        if (!site || site->module != search->site->module)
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

static void note_ancestors(const struct slot_search *search, struct ancestors *ancestors)
{
    const struct frame_stack *stack = search->walk->stack;
    for (size_t depth = search->depth + 1; depth < stack->frames.count && ancestors->count < MAX_ANCESTORS;
         depth++)
        ancestors->pcs[ancestors->count++] = stack->frames.items[depth].pc;
}

static bool is_ancestor(const struct ancestors *ancestors, const struct step *step)
{
    for (size_t i = 0; i < ancestors->count; i++)
        if (ancestors->pcs[i] == step->pointer - step->site->isa_bit)
            return true;
    return false;
}

/* Takes the nearest return address that follows a call by pointer or stub, if the walk reaches its root from
 * there and no rival's does. Skips calls within the vDSO. */
static struct step leave_missing_vdso(const struct snapshot_walk *walk, size_t depth, const struct site *site)
{
    const struct slot_search search = {walk, depth, site};
    const struct architecture *architecture = site->architecture;
    const int32_t word = architecture->word_size;
    const int32_t pushed = architecture->vdso.pushed_unlinked;
    const int64_t record_slot = find_outermost_record(&search);
    struct step nearest = stop(END_NO_RULE);
    struct ancestors ancestors = {0};
    for (int32_t slot = has_link_register(architecture) ? -word : 0; slot < MAX_FRAMES_SIZE; slot += word) {
        if (pushed && slot > pushed && slot != record_slot)
            continue;
        bool is_dead_end = false;
        const struct step step = try_slot(&search, slot, &is_dead_end);
        if (!nearest.site && is_dead_end)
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

static bool is_in_missing_vdso(const struct site *site)
{
    return site->module->kind == MODULE_VDSO && !module_code(site->module);
}

static bool may_be_trampoline(const struct site *site)
{
    return site->architecture->vdso.mark_mask && is_in_missing_vdso(site);
}

static void add_trampoline_rules(const struct site *site, struct candidates *candidates)
{
    for (size_t i = 0; i < site->architecture->trampoline_count; i++) {
        add_signal_rule(site->architecture, &site->architecture->trampolines[i], candidates);
        candidates->rules[i].runtime = runtime_via(&missing_vdso_runtime);
    }
}

/* A walk through a snapshot skips the calls within the vDSO, so it can return there only to a trampoline. */
static void describe_missing(struct site *site, struct candidates *candidates)
{
    if (!site->is_calling || !may_be_trampoline(site))
        return;
    add_trampoline_rules(site, candidates);
    site->is_watched = true;
}

/* Leaves a trampoline by the kind of signal frame that is there, if any is. */
static struct step leave_trampoline(const struct snapshot_walk *walk, size_t depth, const struct site *site)
{
    const struct architecture *architecture = site->architecture;
    const struct vdso_style *style = &architecture->vdso;
    struct frame_stack *stack = walk->stack;
    stack->wanted_size = 0;
    for (size_t i = 0; i < architecture->trampoline_count; i++) {
        const uint64_t context = stack->frames.items[depth].sp + architecture->trampolines[i].context;
        uint64_t word;
        if (!frame_stack_read(stack, context + (uint64_t)style->mark_offset, 4, &word) ||
            (word & style->mark_mask) != style->mark)
            continue;
        struct candidates candidates = {0};
        add_trampoline_rules(site, &candidates);
        return try_new_rule(walk, depth, &candidates.rules[i], CONFIDENCE_PROVEN);
    }
    return stack->wanted_size ? explain_failed_read(stack) : stop(site_lack(site));
}

static void check_step(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    if (may_be_trampoline(site))
        *step = leave_trampoline(walk, depth, site);
}

/* The handler has returned through lr. Where a signal's frame has a record, the frame pointer is back at
 * that. In any other function of the vDSO, lr or the frame pointer is otherwise. */
static bool may_have_returned(struct frame_stack *stack, size_t depth)
{
    const struct architecture *architecture = stack->architecture;
    const struct signal_trampoline *trampoline = &architecture->trampolines[0];
    const struct walked_frame *frame = &stack->frames.items[depth];
    uint64_t lr, pointer;
    if (has_link_register(architecture) &&
        (!frame_stack_register(stack, depth, architecture->lr, &lr) || frame->pc - lr > trampoline->size))
        return false;
    return !architecture->chains->pass_signal_record ||
           (frame_stack_register(stack, depth, architecture->record.pointer, &pointer) &&
            pointer > frame->sp + trampoline->context);
}

static bool recover(const struct snapshot_walk *walk, size_t depth, struct site *site, struct step *step)
{
    if (!is_in_missing_vdso(site) || (site->rule_count && !site->is_watched))
        return false;
    if (site->is_watched) {
        *step = stop(site_lack(site));
        return true;
    }
    *step = may_be_trampoline(site) && may_have_returned(walk->stack, depth)
                ? leave_trampoline(walk, depth, site)
                : stop(END_NO_RULE);
    if (!step->site)
        *step = leave_missing_vdso(walk, depth, site);
    return step->site != NULL;
}

/* After a signal, the chain may go on within the vDSO, if that is what was interrupted. */
static struct site *identify_entry(struct site_cache *cache, const struct site *callee, struct site *site)
{
    if (!site->is_calling || !may_be_trampoline(site))
        return site;
    struct site *trampoline = site_find_note(site, &missing_vdso_runtime);
    if (callee->module == site->module || callee->role == ROLE_SIGNAL_RETURN)
        return callee == trampoline ? trampoline : site;
    if (!trampoline) {
        trampoline = site_add_note(&cache->sites, site, &missing_vdso_runtime, sizeof *trampoline);
        *trampoline = *site;
        trampoline->role = ROLE_SIGNAL_RETURN;
        site_examine_record(cache, trampoline);
    }
    return trampoline;
}

const struct runtime missing_vdso_runtime = {
    .name = "no-vdso",
    .describe_missing = describe_missing,
    .identify_entry = identify_entry,
    .check_step = check_step,
    .recover = recover,
};
