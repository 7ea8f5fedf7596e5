#include "unwind/walk/lbr.h"

#include "unwind/sites/tail_calls.h"
#include "unwind/walk/site_frame.h"

struct lbr_call {
    uint64_t from, to;
};

static bool next_call(struct cursor *entries, struct lbr_call *call)
{
    call->from = cursor_u64(entries);
    call->to = cursor_u64(entries);
    return cursor_skip(entries, sizeof(uint64_t)) && !entries->failed;
}

/* A function that stale calls lie below always has a call of its own further out. So has one that recurs; but
 * if its outermost activation was entered through `target`, that is known to lead to it. */
static bool may_follow_stale_calls(const struct site_scope *scope, struct cursor outer, uint64_t target,
                                   const struct site *callee)
{
    bool is_doubtful = false, was_own = false;
    for (struct lbr_call call; next_call(&outer, &call);) {
        if (was_own && call.to == target)
            is_doubtful = false;
        const struct site *from = site_at(scope, call.from, false);
        was_own = from && from->module == callee->module &&
                  function_reaches(scope, call.from, callee) == JUMPS_THERE;
        is_doubtful |= was_own;
    }
    return is_doubtful;
}

/* A call that `callee`'s own function made has been left, and so have all before it in the list. False if
 * there are several, as there is no telling which activation runs. */
static bool skip_stale_calls(const struct site_scope *scope, struct cursor *entries, struct site *callee)
{
    size_t own_calls = 0;
    struct cursor rest = *entries;
    for (struct lbr_call call; next_call(&rest, &call);) {
        if (function_holds(scope->cache, callee, site_at(scope, call.from, false))) {
            own_calls++;
            *entries = rest;
        }
    }
    return own_calls == 1;
}

/* The call's length is not recorded. One byte past its start blames it all the same, and needs no code. */
static bool add_caller(struct backtrace *backtrace, const struct site *site, uint64_t from)
{
    return backtrace_add(backtrace, (struct frame){.module = site->module,
                                                   .offset = site->offset + 1,
                                                   .address = from + 1,
                                                   .kind = FRAME_CALLING,
                                                   .via = SOURCE_LBR});
}

/* The call that led to `callee`, or null. */
static struct site *find_caller(const struct site_scope *scope, struct cursor *entries, struct site *callee,
                                struct lbr_call *call)
{
    for (;;) {
        const struct cursor from_here = *entries;
        if (!next_call(entries, call))
            return NULL;
        const enum jump_reach reach = function_reaches(scope, call->to, callee);
        if (reach == JUMPS_ANYWHERE && may_follow_stale_calls(scope, from_here, call->to, callee))
            return NULL;
        if (reach != JUMPS_ELSEWHERE)
            return site_at(scope, call->from, false);
        *entries = from_here;
        if (!skip_stale_calls(scope, entries, callee))
            return NULL;
    }
}

void walk_lbr(const struct site_scope *scope, struct site *site, uint64_t pc, struct cursor entries,
              struct backtrace *backtrace)
{
    if (!backtrace_add_site(backtrace, site, pc, 0, SOURCE_SAMPLE))
        return;
    struct lbr_call call;
    for (struct site *caller; site_record_state(scope->cache, site) != RECORD_ROOT; site = caller) {
        if (!(caller = find_caller(scope, &entries, site, &call))) {
            backtrace_end(backtrace, site_lack(site) == END_NO_RULE ? END_LBR : site_lack(site),
                          site->module);
            return;
        }
        if (!add_caller(backtrace, caller, call.from))
            return;
    }
    backtrace_end(backtrace, END_ROOT, NULL);
}
