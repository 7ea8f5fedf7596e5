#include "unwind/sites/call_reach.h"

#include "unwind/analysis/lookback.h"

enum {
    MAX_CALLEES = 8,
    CALLEE_BUDGET = 256,
};

struct offset_range {
    uint64_t first, last;
};

/* The offsets between which all that a call runs lies; all of them, if it may run anything. */
static struct offset_range find_reach(struct explorer *explorer, const struct site *site)
{
    const struct offset_range anywhere = {0, UINT64_MAX};
    struct site_code located;
    struct instruction call;
    if (!site_locate(site, &located) || !find_call_before(&located.code, located.at, &call) ||
        call.flow != FLOW_CALL)
        return anywhere;
    struct offset_range reach = {UINT64_MAX, 0};
    struct position callees[MAX_CALLEES] = {{call.target, call.target_isa}};
    const struct instruction *instruction = &explorer->instruction;
    for (size_t done = 0, count = 1; done < count; done++) {
        explorer_start(explorer, &located.code, callees[done], CALLEE_BUDGET);
        while (explorer_next(explorer)) {
            const uint64_t offset = site->offset + (explorer->path.at.address - located.at.address);
            reach =
                (struct offset_range){MIN(reach.first, offset), MAX(reach.last, offset + instruction->size)};
            if (instruction->flow == FLOW_CALL && count < MAX_CALLEES)
                callees[count++] = (struct position){instruction->target, instruction->target_isa};
            else if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_JUMP &&
                     instruction->flow != FLOW_RETURN)
                return anywhere;
            explorer_execute(explorer);
            explorer_follow(explorer);
        }
        if (!explorer->budget)
            return anywhere;
    }
    return reach.last ? reach : anywhere;
}

bool call_may_lead_to(struct site_cache *cache, struct site *caller, const struct site *below)
{
    static const char key;
    struct offset_range *reach = site_find_note(caller, &key);
    if (!reach) {
        reach = site_add_note(&cache->sites, caller, &key, sizeof *reach);
        *reach = find_reach(&cache->explorer, caller);
    }
    return reach->last == UINT64_MAX ||
           (below->module == caller->module && below->offset >= reach->first && below->offset <= reach->last);
}
