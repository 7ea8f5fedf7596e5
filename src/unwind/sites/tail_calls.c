#include "unwind/sites/tail_calls.h"

#include "unwind/tables/tables.h"

enum {
    MAX_FUNCTION_SIZE = 64 << 10,
    MAX_EXITS = 8,
    MAX_FUNCTIONS_VISITED = 16,
};

/* Of the function around a site, as distances from the site. */
struct extent {
    uint64_t start, size;
};

struct exits {
    uint64_t
        targets[MAX_EXITS]; /* the starts of the functions that it jumps into, as distances from its own */
    uint8_t count;
    bool is_open; /* there may be others */
};

static const struct extent *extent_of(struct site_cache *cache, struct site *site)
{
    static const char key;
    struct extent *extent = site_find_note(site, &key);
    if (extent)
        return extent;
    extent = site_add_note(&cache->sites, site, &key, sizeof *extent);
    struct site_code located;
    uint64_t start, end = 0;
    if (site_locate(site, &located))
        site_find_function(&located, &start, &end);
    if (end)
        *extent = (struct extent){start - located.at.address, end - start};
    return extent;
}

bool function_holds(struct site_cache *cache, struct site *site, const struct site *other)
{
    const struct extent *extent = extent_of(cache, site);
    return other && other->module == site->module &&
           other->offset - site->offset - extent->start < extent->size;
}

/* With a frame still in place, a jump by a pointer is a switch statement, or the last step of longjmp. */
static bool may_have_left_frame(const struct code *code, uint64_t address)
{
    struct table_entry entry;
    struct rule rule, at_entry;
    rule_init(&at_entry, code->architecture, SOURCE_CFI);
    return !tables_find(code->module, address, &entry, &rule) || location_is_expression(rule.cfa) ||
           location_equals(rule.cfa, at_entry.cfa);
}

static void add_exit(const struct site_code *located, uint64_t target, struct exits *exits)
{
    struct table_entry entry;
    if (tables_find(located->code.module, target, &entry, NULL) && entry.is_one_function)
        target = entry.start;
    const uint64_t distance = target - located->at.address;
    for (size_t i = 0; i < exits->count; i++)
        if (exits->targets[i] == distance)
            return;
    if (exits->count < MAX_EXITS)
        exits->targets[exits->count++] = distance;
    else
        exits->is_open = true;
}

static void find_exits(const struct site *first, uint64_t size, struct exits *exits)
{
    struct site_code located;
    exits->is_open = !size || size > MAX_FUNCTION_SIZE || !site_locate(first, &located);
    if (exits->is_open)
        return;
    const uint64_t start = located.at.address;
    struct instruction instruction = {0};
    for (struct position at = located.at; at.address - start < size; at.address += instruction.size) {
        if (!code_decode(&located.code, at, &instruction)) {
            exits->is_open = true;
            return;
        }
        const bool stays = instruction.target - start < size;
        if (instruction.flow == FLOW_JUMP && !stays)
            add_exit(&located, instruction.target, exits);
        /* A retpoline calls into itself, and then "returns" to its target. */
        exits->is_open |=
            (instruction.flow == FLOW_CALL && stays && instruction.target != start) ||
            (instruction.flow == FLOW_JUMP_INDIRECT && may_have_left_frame(&located.code, at.address));
    }
    exits->is_open |= instruction.flow == FLOW_NEXT; /* hand-written code may run on into the next function */
}

static const struct exits *exits_of(struct site_cache *cache, struct site *first)
{
    static const char key;
    struct exits *exits = site_find_note(first, &key);
    if (!exits) {
        exits = site_add_note(&cache->sites, first, &key, sizeof *exits);
        find_exits(first, extent_of(cache, first)->size, exits);
    }
    return exits;
}

static bool is_among(const uint64_t *addresses, size_t count, uint64_t address)
{
    while (count && addresses[count - 1] != address)
        count--;
    return count;
}

enum jump_reach function_reaches(const struct site_scope *scope, uint64_t address, const struct site *other)
{
    struct site *site = site_at(scope, address, false);
    if (!site)
        return JUMPS_ANYWHERE;
    uint64_t starts[MAX_FUNCTIONS_VISITED] = {address + extent_of(scope->cache, site)->start};
    bool is_open = false;
    for (size_t done = 0, count = 1; done < count; done++) {
        site = site_at(scope, starts[done], false);
        if (!site)
            return JUMPS_ANYWHERE;
        if (function_holds(scope->cache, site, other))
            return JUMPS_THERE;
        const struct exits *exits = exits_of(scope->cache, site);
        is_open |= exits->is_open || count + exits->count > MAX_FUNCTIONS_VISITED;
        for (size_t i = 0; i < exits->count && count < MAX_FUNCTIONS_VISITED; i++)
            if (!is_among(starts, count, starts[done] + exits->targets[i]))
                starts[count++] = starts[done] + exits->targets[i];
    }
    return is_open ? JUMPS_ANYWHERE : JUMPS_ELSEWHERE;
}
