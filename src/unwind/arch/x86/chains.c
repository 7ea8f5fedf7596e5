/* While it handles a uprobe on `push %rbp` or `endbr64`, Linux's perf_callchain_user() takes the word at sp
 * for a return address, and puts it into the chain. It does so from 6.12, and in older kernels that took the
 * change. */
#include "unwind/arch/skipped_caller.h"
#include "unwind/arch/x86/x86.h"

static bool is_probed_entry(const struct site *site)
{
    struct site_code located;
    struct rule at_entry;
    rule_init(&at_entry, site->architecture, SOURCE_CFI);
    if (site->is_calling || !site->rule_count || !location_equals(site->rules[0]->cfa, at_entry.cfa) ||
        !site_locate(site, &located))
        return false;
    const struct span bytes = code_from(&located.code, located.at.address);
    return span_starts_with(bytes, span_of_string("\x55")) ||
           span_starts_with(bytes, span_of_string("\xf3\x0f\x1e\xfa"));
}

static bool uprobe_added_caller(const struct chain_walk *walk, struct site *next)
{
    const struct site *sampled = walk->last;
    if (walk->has_dropped)
        return false;
    /* Whatever the event, only recursion puts a call of the sampled function next in an ordinary chain. */
    const bool calls_it = next->module == sampled->module && next->callee == sampled->offset;
    return (walk->task->is_at_uprobe || calls_it) && is_probed_entry(sampled) &&
           (walk->task->is_at_uprobe || !callee_may_recurse(&walk->scope->cache->sites, next));
}

static bool restore_skipped_caller(struct chain_walk *walk, struct site *next, uint64_t pointer)
{
    walk->is_broken = !uprobe_added_caller(walk, next);
    return !walk->is_broken || restore_deduced_caller(walk, next, pointer);
}

const struct chain_hooks x86_chains = {.calls_another = calls_another_function,
                                       .restore_skipped_caller = restore_skipped_caller};
