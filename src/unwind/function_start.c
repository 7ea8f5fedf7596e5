#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/sites/stubs.h"
#include "unwind/tables/tables.h"
#include "unwind/unwinder.h"

enum {
    MAX_LEAF_SIZE = 2048,
    MAX_MISSES = 6, /* blocks in a row that do not lead to the address */
};

/* A leaf has no prologue to be known by, and other functions can do some work before theirs. The start is
 * the earliest block that leads to the goal without a call. */
static bool find_earliest_block(struct explorer *explorer, const struct code *code, struct replay_query query,
                                uint64_t *start)
{
    *start = 0;
    struct position at = query.goal;
    for (int misses = 0; misses < MAX_MISSES && query.goal.address - at.address < MAX_LEAF_SIZE;) {
        query.start = at.address;
        struct instruction before;
        const bool follows_code = step_back(code, &at, &before);
        const bool follows_literal =
            is_literal(code, (struct position){query.start - 4, code->architecture->isa});
        if (!follows_code || follows_literal || ends_block(&before) || before.is_padding) {
            struct replayed replayed;
            replay(explorer, code, &query, &replayed);
            struct instruction first;
            const bool leads_there = replayed.confidence == CONFIDENCE_PROVEN &&
                                     code_decode(code, (struct position){query.start, at.isa}, &first) &&
                                     !first.is_padding;
            *start = leads_there ? query.start : *start;
            misses = leads_there ? 0 : misses + 1;
        }
        if (!follows_code || follows_literal)
            break;
    }
    return *start != 0;
}

static bool find_start_in_code(const struct code *code, uint64_t address, uint64_t *start)
{
    /* A calling frame is blamed on its call's last byte. */
    const struct position next = {address + 1, guess_isa(code, address & ~UINT64_C(3)).likelier.isa};
    struct instruction call;
    const bool is_in_call = isa_alignment(next.isa) > 1 ? address % 2 : find_call_before(code, next, &call);
    const struct replay_query query = {{address + is_in_call, next.isa}, .is_return_address = is_in_call};

    struct explorer explorer = {0};
    struct replayed replayed = {0};
    replay(&explorer, code, &query, &replayed);
    const struct replay_query to_prologue = {.goal = {replayed.start, next.isa}};
    bool found = can_step_back(code) && replayed.confidence < CONFIDENCE_LIKELY && !is_in_call &&
                 find_earliest_block(&explorer, code, query, start);
    if (!found && replayed.confidence != CONFIDENCE_NONE) {
        if (!can_step_back(code) || !find_earliest_block(&explorer, code, to_prologue, start))
            *start = replayed.start;
        found = true;
    }
    explorer_deinit(&explorer);
    return found;
}

bool unwind_function_start(struct module *module, uint64_t offset, uint64_t *start)
{
    uint64_t address, first = 0;
    if (!module_offset_to_address(module, offset, &address))
        return false;
    struct code code;
    const bool has_code = code_init(&code, module, address);
    if (has_code && is_in_stubs(&code, address))
        return false;
    struct table_entry entry = {0};
    const bool has_entry = tables_find(module, address, &entry, NULL);
    /* Linkers merge the exidx entries of neighbours with equal frames. */
    if (entry.is_one_function || !has_code || !find_start_in_code(&code, address, &first) ||
        first < entry.start) {
        if (!has_entry)
            return false;
        first = entry.start;
    }
    *start = offset - (address - first);
    return true;
}

struct range unwind_same_function(struct module *module, uint64_t offset)
{
    uint64_t address;
    struct table_entry entry;
    struct code code;
    if (!module_offset_to_address(module, offset, &address) ||
        (code_init(&code, module, address) && is_in_stubs(&code, address)) ||
        !tables_find(module, address, &entry, NULL) || !entry.is_one_function)
        return (struct range){0};
    return range_moved(entry.alike, address, offset);
}
