#include "symbol/dwarf/folded_function.h"

#include "symbol/dwarf/attribute.h"
#include "symbol/dwarf/function_name.h"

enum {
    MAX_DEPTH = 256,
};

static const struct scope *find_in_unit(const struct scopes *scopes, uint64_t address, const char *name)
{
    const struct scope *first = NULL;
    for (const struct indexed_range *range = range_index_first(&scopes->code, address); range;
         range = range_index_next(&scopes->code, range, address)) {
        const struct scope *scope = &scopes->entries.items[range->value];
        Dwarf_Die die = scope_die(scopes, scope);
        if (scope->tag == DW_TAG_subprogram && (!first || scope < first) &&
            (!name || strcmp(function_symbol_name(&die), name) == 0))
            first = scope;
    }
    return first;
}

bool folded_function_find(struct units *units, uint64_t address, const char *name,
                          struct folded_function *function)
{
    for (struct unit *unit = NULL; (unit = units_at_address(units, address, unit));) {
        const struct scopes *scopes = unit_scopes(units, unit);
        const struct scope *scope = find_in_unit(scopes, address, name);
        if (scope) {
            *function =
                (struct folded_function){.die = scope_die(scopes, scope), .unit = unit, .scope = scope};
            return true;
        }
    }
    return false;
}

static bool is_call_site(int tag)
{
    return tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site;
}

/* Moves `die` on to the first of itself and its siblings that stands for code. `status` is libdw's for it. */
static bool skip_to_code(Dwarf_Die *die, int status)
{
    for (; status == 0; status = dwarf_siblingof(die, die)) {
        const int tag = dwarf_tag(die);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block || is_call_site(tag))
            return true;
    }
    return false;
}

/* DW_AT_high_pc is a length, which outlasts the loss of DW_AT_low_pc. */
static bool match_entries(Dwarf_Die *kept, Dwarf_Die *own, int depth, struct table *counterparts)
{
    if (depth == MAX_DEPTH || dwarf_tag(kept) != dwarf_tag(own) ||
        number_attribute(kept, DW_AT_high_pc) != number_attribute(own, DW_AT_high_pc))
        return false;
    table_put_pointer(counterparts, (uintptr_t)kept->addr, own->addr);
    Dwarf_Die a, b;
    bool has_a = skip_to_code(&a, dwarf_child(kept, &a)), has_b = skip_to_code(&b, dwarf_child(own, &b));
    while (has_a && has_b && match_entries(&a, &b, depth + 1, counterparts)) {
        has_a = skip_to_code(&a, dwarf_siblingof(&a, &a));
        has_b = skip_to_code(&b, dwarf_siblingof(&b, &b));
    }
    return !has_a && !has_b;
}

bool folded_function_match(const struct folded_function *kept, Dwarf_Die *die,
                           struct folded_function *function)
{
    *function = (struct folded_function){.die = *die, .unit = kept->unit, .scope = kept->scope};
    Dwarf_Die model = kept->die;
    if (die->cu == model.cu && dwarf_hasattr(die, DW_AT_high_pc) &&
        match_entries(&model, die, 0, &function->counterparts))
        return true;
    folded_function_deinit(function);
    return false;
}

void folded_function_deinit(struct folded_function *function)
{
    table_deinit(&function->counterparts);
}

Dwarf_Die folded_function_entry(const struct folded_function *function, Dwarf_Die die)
{
    void *own = function ? table_get_pointer(&function->counterparts, (uintptr_t)die.addr) : NULL;
    return own ? (Dwarf_Die){.addr = own, .cu = die.cu} : die;
}

/* Folded functions have their calls at the same addresses. Address zero marks a function as indexed. */
static uint64_t call_key(const struct scope *function, uint64_t return_address)
{
    return hash_combine(hash_u64(function->start), return_address);
}

static void index_calls(struct table *calls, const struct scope *function, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    for (int status = dwarf_child(parent, &child); depth < MAX_DEPTH && skip_to_code(&child, status);
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const unsigned name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
        Dwarf_Attribute attribute;
        Dwarf_Addr address;
        if (!is_call_site(tag))
            index_calls(calls, function, &child, depth + 1);
        else if (dwarf_formaddr(dwarf_attr(&child, name, &attribute), &address) == 0)
            table_put_pointer(calls, call_key(function, address), child.addr);
    }
}

bool find_called_function(struct units *units, const struct folded_function *caller, uint64_t return_address,
                          Dwarf_Die *callee)
{
    struct folded_function only;
    if (!caller && !folded_function_find(units, return_address - 1, NULL, &only))
        return false;
    caller = caller ? caller : &only;
    Dwarf_Die function = scope_die(&caller->unit->scopes, caller->scope);
    struct table *calls = &caller->unit->calls;
    if (!table_get(calls, call_key(caller->scope, 0))) {
        table_put_pointer(calls, call_key(caller->scope, 0), function.addr);
        index_calls(calls, caller->scope, &function, 0);
    }
    Dwarf_Die call = {.addr = table_get_pointer(calls, call_key(caller->scope, return_address)),
                      .cu = function.cu};
    if (!call.addr)
        return false;
    call = folded_function_entry(caller, call);
    return reference_attribute(&call, DW_AT_call_origin, callee) ||
           reference_attribute(&call, DW_AT_abstract_origin, callee);
}
