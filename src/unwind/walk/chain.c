#include "unwind/walk/chain.h"

#include "unwind/runtime.h"
#include "unwind/sites/call_reach.h"
#include "unwind/sites/generated_code.h"
#include "unwind/walk/hooks.h"
#include "unwind/walk/site_frame.h"

enum {
    MAX_STALE_ENTRIES = 3,
};

static bool add_gap(struct chain_walk *walk, struct site *next)
{
    struct backtrace *backtrace = walk->backtrace;
    walk->gap_at = backtrace->frames.count;
    walk->before_gap = walk->last;
    walk->after_gap = next;
    if (walk->is_clobbered)
        walk->clobbered_at = backtrace->frames.count;
    if (!backtrace_add_gap(backtrace, SOURCE_KERNEL_CHAIN))
        return false;
    if (!backtrace->result->blamed)
        backtrace->result->blamed = walk->last->module;
    return true;
}

static ALWAYS_INLINE bool add(struct chain_walk *walk, struct site *site, uint64_t pointer, uint8_t via)
{
    if (UNLIKELY(walk->is_broken) && !add_gap(walk, site))
        return false;
    if (UNLIKELY(site_record_state(walk->scope->cache, site) == RECORD_UNKNOWN) && walk->last) {
        for_each_runtime_with (identify_entry, runtime)
            site = runtime->identify_entry(walk->scope->cache, walk->last, site);
    }
    const enum record_state state = site->record_state;
    if (state == RECORD_UNKNOWN && !walk->unchecked)
        walk->unchecked = site;
    walk->last = site;
    walk->has_dropped = false;
    walk->is_broken = (state != RECORD_LINKED && state != RECORD_UNKNOWN) ||
                      (site->may_omit_record && walk->task->omits_generated_records);
    walk->is_clobbered = walk->is_broken && (walk->is_clobbered || site->clobbers_frame_pointer);
    return backtrace_add_site(walk->backtrace, site, pointer, 0, via);
}

bool chain_add(struct chain_walk *walk, struct site *site, uint64_t pointer, uint8_t via)
{
    return add(walk, site, pointer, via);
}

static uint64_t peek_entry(const struct chain_walk *walk)
{
    struct cursor entries = walk->entries;
    return cursor_u64(&entries);
}

bool may_return_to_itself(const struct site *interrupted, const struct site *returns_to)
{
    struct site_code callee, caller;
    uint64_t start, end;
    if (!site_locate(interrupted, &callee) || !site_locate(returns_to, &caller))
        return true;
    site_find_function(&callee, &start, &end);
    return interrupted->module == returns_to->module &&
           (!end || (caller.blamed >= start && caller.blamed < end));
}

static bool link_register_holds_caller(const struct chain_walk *walk, const struct site *returns_to,
                                       uint64_t lr)
{
    const struct chain_hooks *hooks = walk->scope->architecture->chains;
    const struct site *interrupted = walk->last;
    switch (interrupted->record_state) {
    case RECORD_CALLER_IN_LR:
        return true;
    case RECORD_LINKED:
        return lr != (peek_entry(walk) & walk->scope->address_mask) &&
               generated_lr_is_caller(interrupted, returns_to);
    case RECORD_CALLER_MAYBE_IN_LR:
        return !may_return_to_itself(interrupted, returns_to) && hooks->lr_is_caller(interrupted, returns_to);
    default:
        /* Code that is not at hand did not make a call in another module. */
        return returns_to->role == ROLE_AFTER_CALL && returns_to->module != interrupted->module &&
               lr != peek_entry(walk) && hooks->lr_is_caller(interrupted, returns_to);
    }
}

bool chain_add_link_register(struct chain_walk *walk, uint64_t lr)
{
    const enum record_state state = walk->last->record_state;
    struct site *site = site_returned_to(walk->scope, &lr);
    if (site && site->role == ROLE_SENTINEL && state != RECORD_UNKNOWN) {
        walk->met_sentinel = true;
        return true;
    }
    if (!is_return_address(site) || !link_register_holds_caller(walk, site, lr))
        return true;
    const bool was_clobbered = walk->is_clobbered;
    walk->is_broken = false;
    if (!add(walk, site, lr, SOURCE_LINK_REGISTER))
        return false;
    walk->is_broken |= was_clobbered;
    walk->is_clobbered |= was_clobbered;
    return true;
}

/* The kernel begins at the frame pointer, so it skips the caller of a function that has not linked a record.
 */
static bool restore_caller(struct chain_walk *walk)
{
    const struct architecture *architecture = walk->scope->architecture;
    if (architecture->chains->take_first_entry)
        return architecture->chains->take_first_entry(walk);
    const enum record_state state = walk->last->record_state;
    const bool may_be_unlinked = state == RECORD_LINKED && walk->last->module->kind == MODULE_GENERATED;
    if (!has_link_register(architecture) || (!may_be_unlinked && state != RECORD_CALLER_IN_LR &&
                                             state != RECORD_CALLER_MAYBE_IN_LR && state != RECORD_UNKNOWN))
        return true;
    uint64_t lr;
    if (task_register(walk->task, architecture->lr, &lr))
        return chain_add_link_register(walk, lr);
    walk->backtrace->result->lacks_link_register = state == RECORD_CALLER_IN_LR;
    return true;
}

/* Whether the next entry comes from the latest frame's record, and yet may not be its caller. */
static bool has_unusual_record(const struct chain_walk *walk)
{
    return walk->last->record_state == RECORD_OVERWRITTEN || walk->last->record_state == RECORD_DOUBLED ||
           (walk->last->role == ROLE_SIGNAL_RETURN && walk->scope->architecture->chains->pass_signal_record);
}

static bool is_short_tail(const struct backtrace *backtrace, size_t gap_at)
{
    return gap_at && backtrace->frames.count - gap_at <= 1 + MAX_STALE_ENTRIES;
}

/* Nothing confirms a lone entry between two breaks. */
static bool is_credible_tail(const struct chain_walk *walk)
{
    const bool is_alone = walk->backtrace->frames.count == walk->gap_at + 2 && walk->is_broken;
    return !is_alone && call_may_lead_to(walk->scope->cache, walk->after_gap, walk->before_gap);
}

/* A frame pointer that serves as a data pointer can hit the record of a call that has long returned. Such a
 * piece of chain soon breaks off. The function that clobbered the pointer may itself be hidden in the gap. */
static void drop_stale_tail(const struct chain_walk *walk)
{
    struct backtrace *backtrace = walk->backtrace;
    if (is_short_tail(backtrace, walk->clobbered_at))
        backtrace->frames.count = walk->clobbered_at;
    else if (is_short_tail(backtrace, walk->gap_at) && !is_credible_tail(walk))
        backtrace->frames.count = walk->gap_at;
    else
        return;
    backtrace->result->has_gap = false;
    array_for_each (frame, &backtrace->frames)
        backtrace->result->has_gap |= frame->kind == FRAME_GAP;
}

static void finish(const struct chain_walk *walk, bool met_garbage)
{
    struct backtrace *backtrace = walk->backtrace;
    struct module *const first_gap = backtrace->result->blamed;
    if (walk->unchecked) {
        backtrace_end(backtrace, site_lack(walk->unchecked), walk->unchecked->module);
    } else if (walk->last->record_state == RECORD_ROOT || walk->last->starts_thread || walk->met_sentinel) {
        backtrace->result->end = END_ROOT;
        backtrace->result->blamed = first_gap;
    } else if (walk->last->is_on_other_stack) {
        backtrace_end(backtrace, END_STACK_SWITCH, walk->last->module);
    } else {
        drop_stale_tail(walk);
        const bool is_unlinked = met_garbage || walk->is_broken;
        backtrace_end(backtrace, is_unlinked ? walk->scope->architecture->unlinked_end : END_BROKEN_CHAIN,
                      walk->last->module);
    }
}

/* False when there is no room for the frame. */
static bool restore_skipped_caller(struct chain_walk *walk, struct site *next_site, uint64_t pointer)
{
    for_each_runtime_with (find_skipped_call, runtime) {
        const int64_t distance =
            walk->is_clobbered || walk->has_dropped
                ? 0
                : runtime->find_skipped_call(&walk->scope->cache->sites, walk->last, next_site);
        struct site *site = distance ? site_at(walk->scope, pointer + (uint64_t)distance, true) : NULL;
        if (is_return_address(site)) {
            walk->is_broken = false;
            walk->backtrace->result->lacks_link_register &= walk->backtrace->result->has_gap;
            return chain_add(walk, site, pointer + (uint64_t)distance, runtime_via(runtime));
        }
    }
    const struct chain_hooks *hooks = walk->scope->architecture->chains;
    return !hooks->restore_skipped_caller || hooks->restore_skipped_caller(walk, next_site, pointer);
}

static void follow_entries(struct chain_walk *walk)
{
    const struct chain_hooks *hooks = walk->scope->architecture->chains;
    bool met_garbage = false;
    while (cursor_left(&walk->entries) && walk->last->record_state != RECORD_ROOT && !walk->met_sentinel) {
        if (walk->is_broken && (walk->last->starts_thread || walk->last->record_state == RECORD_SWITCHED))
            break;
        if (walk->is_broken && !walk->has_dropped && has_unusual_record(walk)) {
            walk->has_dropped = true;
            walk->is_broken = walk->last->record_state != RECORD_DOUBLED;
            if (walk->last->role != ROLE_SIGNAL_RETURN)
                cursor_u64(&walk->entries);
            else if (!hooks->pass_signal_record(walk))
                return;
            continue;
        }
        uint64_t pointer = cursor_u64(&walk->entries);
        struct site *site = UNLIKELY(walk->last->interrupts_caller) ? site_at(walk->scope, pointer, false)
                                                                    : site_returned_to(walk->scope, &pointer);
        met_garbage = hooks->is_garbage_from_here && hooks->is_garbage_from_here(walk, site);
        if (met_garbage)
            break;
        /* What follows a sentinel belongs to the stack on which the coroutine was made. */
        if (site && site->role == ROLE_SENTINEL) {
            walk->met_sentinel = !walk->is_clobbered;
            if (walk->met_sentinel && walk->is_broken && !add_gap(walk, site))
                return;
            break;
        }
        walk->met_sentinel =
            site && site->role == ROLE_FUNCTION_START && !walk->is_broken && !walk->clobbered_at;
        if (!is_return_address(site)) {
            walk->is_broken = walk->has_dropped = true;
            continue;
        }
        /* A function in a gap may have overwritten the frame pointer in its record, as _Unwind_Resume does.
         */
        if (walk->last == walk->after_gap && !walk->is_broken && hooks->calls_another)
            walk->is_broken = hooks->calls_another(walk, site);
        if (walk->is_broken && !restore_skipped_caller(walk, site, pointer))
            return;
        if (!add(walk, site, pointer, SOURCE_KERNEL_CHAIN))
            return;
    }
    finish(walk, met_garbage);
}

void walk_chain(const struct site_scope *scope, const struct task *task, struct site *site, uint64_t pointer,
                uint8_t via, struct cursor entries, struct backtrace *backtrace)
{
    struct chain_walk walk = {.scope = scope, .task = task, .entries = entries, .backtrace = backtrace};
    if (add(&walk, site, pointer, via) && (via != SOURCE_SAMPLE || restore_caller(&walk)))
        follow_entries(&walk);
}
