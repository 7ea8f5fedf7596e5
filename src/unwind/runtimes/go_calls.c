#include "unwind/runtimes/go_calls.h"

enum {
    BUDGET = 1 << 13, /* instructions */
    MAX_DEPTH = 3,
};

struct call_search {
    const struct code *code;
    const struct pclntab *table;
    uint64_t callee;
    int budget;
};

/* In order of doubt. */
enum route {
    ROUTE_NONE,
    ROUTE_DIRECT, /* by tail calls at most */
    ROUTE_POSSIBLE,
};

static bool decode(struct call_search *search, uint64_t address, struct instruction *instruction)
{
    return search->budget-- > 0 &&
           code_decode(search->code, (struct position){address, search->code->architecture->isa},
                       instruction);
}

static bool jumps_out(const struct go_function *function, const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP &&
           (instruction->target < function->start || instruction->target >= function->end);
}

/* Compiled code links a record before it calls, and only wrappers, which have an id, make tail calls. */
static enum route find_route(struct call_search *search, uint64_t target, int depth)
{
    struct go_function function;
    if (!pclntab_find(search->table, target, &function) || depth > MAX_DEPTH)
        return ROUTE_POSSIBLE;
    if (function.start == search->callee)
        return ROUTE_DIRECT;
    const bool is_assembly = pclntab_is_assembly(search->table, &function);
    enum route route = ROUTE_NONE;
    struct instruction instruction;
    for (uint64_t at = function.start; (is_assembly || function.id) && at < function.end;
         at += instruction.size) {
        if (!decode(search, at, &instruction) || instruction.flow == FLOW_JUMP_INDIRECT ||
            (is_assembly && instruction.flow == FLOW_CALL && instruction.target == search->callee))
            return ROUTE_POSSIBLE;
        if (jumps_out(&function, &instruction)) {
            const enum route onward = find_route(search, instruction.target, depth + 1);
            route = MAX(route, onward);
        }
    }
    return route;
}

uint64_t go_find_only_call(const struct code *code, const struct pclntab *table, uint64_t caller,
                           uint64_t callee)
{
    struct call_search search = {code, table, callee, BUDGET};
    struct go_function function;
    if (!pclntab_find(table, caller, &function) || function.start != caller ||
        pclntab_is_assembly(table, &function))
        return 0;
    uint64_t found = 0;
    struct instruction instruction;
    for (uint64_t at = caller; at < function.end; at += instruction.size) {
        if (!decode(&search, at, &instruction) || instruction.flow == FLOW_CALL_INDIRECT ||
            jumps_out(&function, &instruction) || (function.id && instruction.flow == FLOW_JUMP_INDIRECT))
            return 0;
        const enum route route =
            instruction.flow == FLOW_CALL ? find_route(&search, instruction.target, 0) : ROUTE_NONE;
        if (route == ROUTE_POSSIBLE || (route == ROUTE_DIRECT && found))
            return 0;
        if (route == ROUTE_DIRECT)
            found = at + instruction.size;
    }
    return found;
}
