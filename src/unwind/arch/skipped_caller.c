#include "unwind/arch/skipped_caller.h"

#include "unwind/analysis/lookback.h"
#include "unwind/sites/frame_records.h"
#include "unwind/tables/tables.h"

enum {
    MAX_FUNCTION_SIZE = 4096,
    MAX_CALLS = 24,
};

struct skipped_caller {
    int64_t distance; /* from the chain's next entry to the skipped return address */
    bool is_adjacent; /* it calls the function below directly, so nothing else is missing */
};

struct call {
    uint64_t return_address;
    uint64_t target;      /* zero if indirect */
    bool may_hide_frames; /* the callee might call on without linking a record */
};

/* The calls of a function that links a record before each of them, and leaves only by returning. */
struct call_list {
    uint64_t start;
    uint64_t origin; /* the return address that led to the function */
    uint64_t size;   /* of the function */
    size_t count;
    struct call calls[MAX_CALLS];
};

static bool is_linked_at(const struct code *code, uint64_t address)
{
    struct table_entry entry;
    struct rule rule;
    return tables_find(code->module, address, &entry, &rule) &&
           rule_goes_through_record(&rule, &code->architecture->record);
}

static bool list_calls(const struct code *code, uint64_t start, struct call_list *list)
{
    struct table_entry function;
    if (!tables_find(code->module, start, &function, NULL) || function.start != start ||
        !function.is_one_function || function.end - start > MAX_FUNCTION_SIZE)
        return false;
    list->start = start;
    list->size = function.end - start;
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

static const struct call_list *calls_of_callee(struct arena *arena, struct site *site)
{
    static const char key;
    struct {
        const struct call_list *list;
    } *note = site_find_note(site, &key);
    if (!note) {
        note = site_add_note(arena, site, &key, sizeof *note);
        note->list = list_calls_of_callee(arena, site);
    }
    return note->list;
}

bool callee_may_recurse(struct arena *arena, struct site *site)
{
    const struct call_list *list = calls_of_callee(arena, site);
    for (size_t i = 0; i < list->count; i++)
        if (list->calls[i].may_hide_frames || list->calls[i].target == list->start)
            return true;
    return !list->origin;
}

static uint64_t function_start(struct arena *arena, struct site *site)
{
    static const char key;
    uint64_t *start = site_find_note(site, &key), end;
    struct site_code located;
    if (!start) {
        start = site_add_note(arena, site, &key, sizeof *start);
        if (!site_locate(site, &located) || !site_find_function(&located, start, &end))
            *start = UINT64_MAX;
    }
    return *start;
}

/* `below` has not linked a record, and `next` is the chain's next entry. */
static bool deduce_skipped_caller(struct arena *arena, struct site *below, struct site *next,
                                  struct skipped_caller *skipped)
{
    const struct call_list *list = calls_of_callee(arena, next);
    const uint64_t start =
        list->count && below->module == next->module ? function_start(arena, below) : UINT64_MAX;
    size_t candidates = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct call *call = &list->calls[i];
        if (call->target == start || call->may_hide_frames) {
            *skipped = (struct skipped_caller){(int64_t)(call->return_address - list->origin),
                                               call->target == start};
            candidates++;
        }
    }
    /* A function of the same module that is not called from here may as well be a signal handler. */
    return candidates == 1 && (skipped->is_adjacent || below->module != next->module);
}

bool restore_deduced_caller(struct chain_walk *walk, struct site *next, uint64_t pointer)
{
    struct skipped_caller skipped;
    if (walk->is_clobbered || walk->has_dropped || walk->last->role == ROLE_SIGNAL_RETURN ||
        next->role != ROLE_AFTER_CALL ||
        !deduce_skipped_caller(&walk->scope->cache->sites, walk->last, next, &skipped))
        return true;
    pointer += (uint64_t)skipped.distance;
    struct site *site = site_at(walk->scope, pointer, true);
    if (!is_return_address(site))
        return true;
    walk->is_broken = !skipped.is_adjacent;
    return chain_add(walk, site, pointer, SOURCE_ANALYSIS);
}

bool calls_another_function(const struct chain_walk *walk, struct site *next)
{
    struct arena *arena = &walk->scope->cache->sites;
    const struct call_list *list = calls_of_callee(arena, next);
    return list->count &&
           (walk->last->module != next->module || walk->last->offset - next->callee > list->size);
}
