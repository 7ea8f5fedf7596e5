#include "unwind/sites/fragments.h"

#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/tables/tables.h"

enum {
    BUDGET = 256,
    MAX_FUNCTION_SIZE = 64 << 10,
    MAX_EXITS = 4,
};

static bool has_saved_record(const struct code *code, uint64_t address)
{
    struct table_entry entry;
    struct rule rule;
    return tables_find(code->module, address, &entry, &rule) && rule.return_address.kind == LOCATION_MEMORY &&
           register_in(rule.changed, code->architecture->record.pointer);
}

static bool is_linked_at(struct explorer *explorer, const struct code *code, struct position at)
{
    const struct site_code located = {*code, at, at.address};
    struct replay_query query = {at, .stops_when_linked = true};
    uint64_t end;
    struct replayed replayed;
    if (!site_find_function(&located, &query.start, &end) || !has_saved_record(code, at.address) ||
        has_been_popped(code, at, code->architecture->record.pointer))
        return false;
    replay(explorer, code, &query, &replayed);
    return replayed_is_linked(&replayed, code);
}

bool fragment_rejoins_linked(struct explorer *explorer, const struct site *site,
                             const struct site_code *located)
{
    const struct code *code = &located->code;
    const unsigned pointer = site->architecture->record.pointer;
    struct table_entry own = {0};
    tables_find(site->module, located->blamed, &own, NULL);
    struct position exits[MAX_EXITS];
    size_t count = 0;
    explorer_start(explorer, code, site_isa_candidates(site, located).likelier, BUDGET);
    while (count < MAX_EXITS && explorer_next(explorer)) {
        const struct instruction *instruction = &explorer->instruction;
        const struct position at = explorer->path.at;
        struct table_entry other;
        /* After a call that does not return, the code is another function's. */
        if (at.address == own.end || (!own.end && is_call(instruction)))
            continue;
        if (at.address - own.start >= own.end - own.start &&
            tables_find(site->module, at.address, &other, NULL)) {
            exits[count++] = at;
            continue;
        }
        if (register_in(written_registers(instruction), pointer))
            continue;
        explorer_execute(explorer);
        explorer_follow(explorer);
    }
    bool is_linked = false;
    while (count && !is_linked)
        is_linked = is_linked_at(explorer, code, exits[--count]);
    return is_linked;
}

static bool is_reached_linked(struct explorer *explorer, const struct site *fragment,
                              const struct site *caller)
{
    struct site_code located;
    uint64_t start, end;
    struct table_entry function;
    if (!site_locate(fragment, &located) || site_find_function(&located, &start, &end) ||
        !has_saved_record(&located.code, located.blamed) ||
        (!fragment->is_calling &&
         has_been_popped(&located.code, located.at, fragment->architecture->record.pointer)))
        return false;
    struct position at = {located.at.address + (caller->callee - fragment->offset), located.at.isa};
    if (!tables_find(fragment->module, at.address, &function, NULL) ||
        function.end - at.address > MAX_FUNCTION_SIZE)
        return false;
    for (struct instruction instruction;
         at.address < function.end && code_decode(&located.code, at, &instruction);
         at.address += instruction.size)
        if (instruction.flow == FLOW_JUMP && instruction.target - start < end - start)
            return is_linked_at(explorer, &located.code, at);
    return false;
}

bool is_linked_fragment_of_callee(struct site_cache *cache, struct site *fragment, const struct site *caller)
{
    static const char key;
    if (!caller->callee || caller->module != fragment->module)
        return false;
    struct {
        uint64_t callee; /* the last that was asked about */
        bool is_its_own;
    } *note = site_find_note(fragment, &key);
    if (!note)
        note = site_add_note(&cache->sites, fragment, &key, sizeof *note);
    if (note->callee != caller->callee) {
        note->callee = caller->callee;
        note->is_its_own = is_reached_linked(&cache->explorer, fragment, caller);
    }
    return note->is_its_own;
}
