#include "unwind/walk/chain.h"

#include "unwind/sites/frame_records.h"
#include "unwind/sites/skipped_caller.h"
#include "unwind/walk/registers.h"

enum {
    MAX_STALE_ENTRIES = 3,
};

struct walk {
    const struct site_scope *scope;
    const struct sample *sample;
    struct cursor entries;
    struct trace *trace;

    struct site *last;      /* of the latest frame */
    struct site *unchecked; /* the first whose code was not at hand */
    bool is_broken;         /* the latest frame's caller is not the next entry */
    bool is_spoilt;         /* and the frame pointer may have been anything */
    size_t spoilt_at; /* the number of frames before the last gap with a spoilt frame pointer; else zero */
    size_t gap_at;    /* the same for the last gap of any kind */
    struct site *before_gap, *after_gap;
    bool met_planted_root;
    bool has_dropped; /* an entry has been passed over since the latest frame */
};

static bool is_return_address(const struct site *site)
{
    return site && site->role != ROLE_NONE && site->role != ROLE_FUNCTION_START;
}

static ALWAYS_INLINE bool add(struct walk *walk, struct site *site, uint64_t pointer,
                              enum frame_source source)
{
    if (walk->is_broken) {
        walk->gap_at = walk->trace->frames.count;
        walk->before_gap = walk->last;
        walk->after_gap = site;
        if (walk->is_spoilt)
            walk->spoilt_at = walk->trace->frames.count;
        if (!trace_add(walk->trace, (struct frame){.kind = FRAME_GAP, .source = SOURCE_KERNEL_CHAIN}))
            return false;
        walk->trace->result->has_gap = true;
        if (!walk->trace->result->blamed)
            walk->trace->result->blamed = walk->last->binary;
    }
    const enum record_state state = site_record_state(walk->scope->cache, site);
    if (state == RECORD_UNKNOWN && !walk->unchecked)
        walk->unchecked = site;
    walk->last = site;
    walk->has_dropped = false;
    walk->is_broken = state != RECORD_LINKED && state != RECORD_UNKNOWN;
    walk->is_spoilt = walk->is_broken && (walk->is_spoilt || site->spoils_frame_pointer);
    return trace_add_site(walk->trace, site, pointer, 0, source);
}

static uint64_t peek_entry(const struct walk *walk)
{
    struct cursor entries = walk->entries;
    return cursor_u64(&entries);
}

static bool link_register_holds_caller(const struct walk *walk, const struct site *returns_to, uint64_t lr)
{
    const struct site *interrupted = walk->last;
    switch (interrupted->record_state) {
    case RECORD_CALLER_IN_LR:
        return true;
    case RECORD_CALLER_MAYBE_IN_LR:
        return link_register_is_caller(interrupted, returns_to);
    default:
        /* Code that is not at hand did not make a call in another binary. */
        return returns_to->role == ROLE_AFTER_CALL && returns_to->binary != interrupted->binary &&
               lr != peek_entry(walk) &&
               (walk->scope->architecture->return_restores_lr ||
                interrupted->binary->recorded.kind == BINARY_VDSO);
    }
}

/* The kernel begins at the frame pointer, so it skips the caller of a function that has not linked a record.
 */
static bool restore_caller(struct walk *walk)
{
    const struct architecture *architecture = walk->scope->architecture;
    const enum record_state state = walk->last->record_state;
    if (!has_link_register(architecture) ||
        (state != RECORD_CALLER_IN_LR && state != RECORD_CALLER_MAYBE_IN_LR && state != RECORD_UNKNOWN))
        return true;
    uint64_t lr;
    if (!sampled_register(walk->sample, architecture, architecture->lr, &lr)) {
        walk->trace->result->lacks_link_register = state == RECORD_CALLER_IN_LR;
        return true;
    }
    struct site *site = site_returned_to(walk->scope, &lr);
    if (!is_return_address(site) || !link_register_holds_caller(walk, site, lr))
        return true;
    const bool was_spoilt = walk->is_spoilt;
    walk->is_broken = false;
    if (!add(walk, site, lr, SOURCE_LINK_REGISTER))
        return false;
    walk->is_broken |= was_spoilt;
    walk->is_spoilt |= was_spoilt;
    return true;
}

/* Where compilers build several kinds of record, the kernel reads the others' locals as return addresses, and
 * stale ones are among them. */
static bool is_garbage_from_here(const struct walk *walk, struct site *next)
{
    if (!walk->scope->architecture->has_other_records)
        return false;
    return !is_return_address(next) || walk->is_spoilt ||
           (walk->is_broken && site_record_state(walk->scope->cache, next) != RECORD_LINKED);
}

static bool restore_deduced_caller(struct walk *walk, struct site *next, uint64_t pointer)
{
    struct skipped_caller skipped;
    if (walk->is_spoilt || walk->has_dropped || walk->last->role == ROLE_SIGNAL_RETURN ||
        next->role != ROLE_AFTER_CALL ||
        !deduce_skipped_caller(&walk->scope->cache->sites, walk->last, next, &skipped))
        return true;
    pointer += (uint64_t)skipped.distance;
    struct site *site = site_at(walk->scope, pointer, true);
    if (!is_return_address(site))
        return true;
    walk->is_broken = !skipped.is_adjacent;
    return add(walk, site, pointer, SOURCE_ANALYSIS);
}

/* Whether the next entry comes from the latest frame's record, and yet may not be its caller. */
static bool has_unusual_record(const struct walk *walk)
{
    return walk->last->may_have_rewritten ||
           (walk->last->role == ROLE_SIGNAL_RETURN && walk->scope->architecture->signalling_calls);
}

/* The signal's record holds the interrupted link register but not the pc. That register may be stale, or the
 * caller of an unknown leaf, unless it leads straight to the system call that raised the signal. */
static bool pass_signal_record(struct walk *walk)
{
    uint64_t lr = cursor_u64(&walk->entries);
    struct site *site = site_returned_to(walk->scope, &lr);
    if (!is_return_address(site) || site_record_state(walk->scope->cache, site) != RECORD_LINKED ||
        !site->signal_distance)
        return true;
    const uint64_t pc = lr + site->signal_distance;
    site = site_at(walk->scope, pc, false);
    walk->is_broken = !site;
    return !site || add(walk, site, pc, SOURCE_SIGNAL);
}

static bool is_short_tail(const struct trace *trace, size_t gap_at)
{
    return gap_at && trace->frames.count - gap_at <= 1 + MAX_STALE_ENTRIES;
}

/* Nothing confirms a lone entry between two breaks. */
static bool is_credible_tail(const struct walk *walk)
{
    const bool is_alone = walk->trace->frames.count == walk->gap_at + 2 && walk->is_broken;
    return !is_alone && call_may_lead_to(&walk->scope->cache->explorer, walk->after_gap, walk->before_gap);
}

/* A frame pointer that serves as a data pointer can hit the record of a call that has long returned. Such a
 * piece of chain soon breaks off. The function that spoilt the pointer may itself be hidden in the gap. */
static void drop_stale_tail(const struct walk *walk)
{
    struct trace *trace = walk->trace;
    if (is_short_tail(trace, walk->spoilt_at))
        trace->frames.count = walk->spoilt_at;
    else if (is_short_tail(trace, walk->gap_at) && !is_credible_tail(walk))
        trace->frames.count = walk->gap_at;
    else
        return;
    trace->result->has_gap = false;
    array_for_each (frame, &trace->frames)
        trace->result->has_gap |= frame->kind == FRAME_GAP;
}

static void finish(const struct walk *walk, bool met_garbage)
{
    struct trace *trace = walk->trace;
    struct binary *const first_gap = trace->result->blamed;
    if (walk->unchecked) {
        trace_end(trace, site_lack(walk->unchecked), walk->unchecked->binary);
    } else if (walk->last->record_state == RECORD_ROOT || walk->last->starts_thread ||
               walk->met_planted_root) {
        trace->result->end = END_ROOT;
        trace->result->blamed = first_gap;
    } else {
        drop_stale_tail(walk);
        const bool is_layout =
            walk->scope->architecture->has_other_records && (met_garbage || walk->is_broken);
        trace_end(trace, is_layout ? END_FRAME_LAYOUT : END_BROKEN_CHAIN, walk->last->binary);
    }
}

void walk_chain(const struct site_scope *scope, const struct sample *sample, struct site *site, uint64_t pc,
                struct cursor entries, struct trace *trace)
{
    struct walk walk = {.scope = scope, .sample = sample, .entries = entries, .trace = trace};
    if (!add(&walk, site, pc, SOURCE_SAMPLE) || !restore_caller(&walk))
        return;
    bool met_garbage = false;
    while (cursor_left(&walk.entries) && walk.last->record_state != RECORD_ROOT) {
        if (walk.is_broken && walk.last->starts_thread)
            break;
        if (walk.is_broken && !walk.has_dropped && has_unusual_record(&walk)) {
            walk.has_dropped = true;
            if (walk.last->may_have_rewritten)
                cursor_u64(&walk.entries);
            else if (!pass_signal_record(&walk))
                return;
            continue;
        }
        uint64_t pointer = cursor_u64(&walk.entries);
        site = site_returned_to(scope, &pointer);
        met_garbage = is_garbage_from_here(&walk, site);
        if (met_garbage)
            break;
        walk.met_planted_root = site && site->role == ROLE_FUNCTION_START && !walk.is_broken;
        if (walk.met_planted_root)
            break;
        if (!is_return_address(site)) {
            walk.is_broken = walk.has_dropped = true;
            continue;
        }
        if (walk.is_broken && !has_link_register(scope->architecture) &&
            !restore_deduced_caller(&walk, site, pointer))
            return;
        if (!add(&walk, site, pointer, SOURCE_KERNEL_CHAIN))
            return;
    }
    finish(&walk, met_garbage);
}
