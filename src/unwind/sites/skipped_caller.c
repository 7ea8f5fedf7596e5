#include "unwind/sites/skipped_caller.h"

#include "unwind/analysis/lookback.h"
#include "unwind/sites/frame_records.h"
#include "unwind/tables/tables.h"

enum {
    MAX_FUNCTION_SIZE = 4096,
    MAX_CALLS = 24,
    MAX_CALLEES = 8,
    CALLEE_BUDGET = 256,
};

struct call {
    uint64_t return_address;
    uint64_t target;      /* zero if indirect */
    bool may_hide_frames; /* the callee might call on without linking a record */
};

/* The calls of a function that links a record before each of them, and leaves only by returning. */
struct call_list {
    uint64_t origin; /* the return address that led to the function */
    size_t count;
    struct call calls[MAX_CALLS];
};

static bool is_linked_at(const struct code *code, uint64_t address)
{
    struct table_entry entry;
    struct rule rule;
    return tables_find(code->binary, address, &entry, &rule) &&
           rule_goes_through_record(&rule, &code->architecture->record);
}

static bool list_calls(const struct code *code, uint64_t start, struct call_list *list)
{
    struct table_entry function;
    if (!tables_find(code->binary, start, &function, NULL) || function.start != start ||
        !function.is_one_function || function.end - start > MAX_FUNCTION_SIZE)
        return false;
    list->count = 0;
    struct instruction instruction;
    for (struct position at = {start, code->architecture->isa}; at.address < function.end;
         at.address += instruction.size) {
        if (!code_decode(code, at, &instruction) || instruction.flow == FLOW_JUMP_INDIRECT ||
            (instruction.flow == FLOW_JUMP &&
             (instruction.target < start || instruction.target >= function.end)))
            return false;
        if (!is_call(&instruction))
            continue;
        if (list->count == MAX_CALLS || !is_linked_at(code, at.address))
            return false;
        list->calls[list->count++] = (struct call){
            at.address + instruction.size, instruction.flow == FLOW_CALL ? instruction.target : 0, true};
    }
    return true;
}

static const struct call_list *list_calls_of_callee(struct arena *arena, const struct site *site)
{
    static const struct call_list none = {0};
    struct site_code located;
    struct instruction call;
    struct call_list list, inner;
    if (!site_locate(site, &located) || !find_call_before(&located.code, located.at, &call) ||
        call.flow != FLOW_CALL || !list_calls(&located.code, call.target, &list))
        return &none;
    list.origin = located.at.address;
    for (size_t i = 0; i < list.count; i++)
        list.calls[i].may_hide_frames =
            !list.calls[i].target || !list_calls(&located.code, list.calls[i].target, &inner);
    return arena_copy(arena, &list, sizeof list);
}

static uint64_t function_start(struct site *site)
{
    struct site_code located;
    uint64_t end;
    if (!site->function_start &&
        !(site_locate(site, &located) && site_find_function(&located, &site->function_start, &end)))
        site->function_start = UINT64_MAX;
    return site->function_start;
}

bool deduce_skipped_caller(struct arena *arena, struct site *below, struct site *next,
                           struct skipped_caller *skipped)
{
    if (!next->calls_of_callee)
        next->calls_of_callee = list_calls_of_callee(arena, next);
    const struct call_list *list = next->calls_of_callee;
    const uint64_t start = list->count && below->binary == next->binary ? function_start(below) : UINT64_MAX;
    size_t candidates = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct call *call = &list->calls[i];
        if (call->target == start || call->may_hide_frames) {
            *skipped = (struct skipped_caller){(int64_t)(call->return_address - list->origin),
                                               call->target == start};
            candidates++;
        }
    }
    /* A function of the same binary that is not called from here may as well be a signal handler. */
    return candidates == 1 && (skipped->is_adjacent || below->binary != next->binary);
}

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

bool call_may_lead_to(struct explorer *explorer, struct site *caller, const struct site *below)
{
    if (!caller->reach.last)
        caller->reach = find_reach(explorer, caller);
    return caller->reach.last == UINT64_MAX ||
           (below->binary == caller->binary && below->offset >= caller->reach.first &&
            below->offset <= caller->reach.last);
}
