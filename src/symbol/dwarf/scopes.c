#include "symbol/dwarf/scopes.h"

#include "base/sorted.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 1024,
};

/* An entry whose children are being walked. */
struct level {
    uint32_t scope; /* the innermost, as an index plus one */
    bool is_own;    /* that scope is this entry */
};

bool add_code_ranges(struct range_index *index, Dwarf_Die *die, const struct address_context *addresses,
                     uint32_t value)
{
    const size_t count_before = index->ranges.count;
    const bool has_list = addresses->split_base && dwarf_hasattr(die, DW_AT_ranges);
    Dwarf_Addr base = 0, start, end;
    for (ptrdiff_t next = 0;
         *addresses->ranges_left && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        --*addresses->ranges_left;
        const uint64_t shift = has_list && !base ? addresses->split_base : 0;
        if (start + shift >= addresses->code_start)
            range_index_add(index, start + shift, end + shift, value);
    }
    return index->ranges.count > count_before;
}

static bool is_function(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static bool qualifies_names(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

/* Returns whether `die` became a scope. */
static bool visit(struct scopes *scopes, Dwarf_Die *die, const struct address_context *addresses,
                  uint32_t parent, size_t depth)
{
    const int tag = dwarf_tag(die);
    if (!is_function(tag) && !qualifies_names(tag))
        return false;
    if (dwarf_hasattr(die, DW_AT_declaration) && tag == DW_TAG_subprogram)
        return false;
    const bool has_code =
        is_function(tag) && add_code_ranges(&scopes->code, die, addresses, (uint32_t)scopes->entries.count);
    if (!has_code && !(qualifies_names(tag) && dwarf_haschildren(die) > 0))
        return false;
    const uint64_t start = (uintptr_t)die->addr;
    array_push(&scopes->entries, (struct scope){start, start + 1, parent, (uint16_t)depth, (uint16_t)tag});
    return true;
}

/* Just past the unit's last byte. */
static const uint8_t *unit_end(Dwarf_Die *unit)
{
    const Dwarf_Off offset = dwarf_dieoffset(unit);
    Dwarf_Off next;
    size_t header_size;
    if (dwarf_nextcu(dwarf_cu_getdwarf(unit->cu), offset - dwarf_cuoffset(unit), &next, &header_size, NULL,
                     NULL, NULL) != 0 ||
        next < offset)
        return unit->addr;
    return (const uint8_t *)unit->addr + (next - offset);
}

/* Where the entry after `die` and its children starts, be that a sibling or the end of a list. */
static const uint8_t *skip_entry(Dwarf_Die *die)
{
    Dwarf_Die next = {0};
    return dwarf_siblingof(die, &next) < 0 ? NULL : next.addr;
}

/* Steps from byte to byte, since asking for a parent's sibling would read its children once more. */
static void walk(struct scopes *scopes, Dwarf_Die *unit, const struct address_context *addresses)
{
    struct level levels[MAX_DEPTH] = {0};
    size_t depth = 0;
    Dwarf_Die child;
    const uint8_t *const end = unit_end(unit);
    for (const uint8_t *at = dwarf_child(unit, &child) == 0 ? child.addr : NULL; at && at < end;) {
        const struct level level = levels[depth];
        if (*at == 0) {
            if (level.is_own)
                scopes->entries.items[level.scope - 1].end = (uintptr_t)at;
            at = depth-- ? at + 1 : NULL;
            continue;
        }
        Dwarf_Die die = {.addr = (void *)at, .cu = unit->cu};
        const bool is_scope = visit(scopes, &die, addresses, level.scope, depth);
        const bool may_hold_scopes = is_scope || dwarf_tag(&die) != DW_TAG_subprogram;
        if (may_hold_scopes && depth + 1 < MAX_DEPTH && dwarf_child(&die, &child) == 0) {
            levels[++depth] =
                (struct level){is_scope ? (uint32_t)scopes->entries.count : level.scope, is_scope};
            at = child.addr;
        } else {
            at = skip_entry(&die);
        }
    }
}

void scopes_init(struct scopes *scopes, Dwarf_Die *unit, const struct address_context *addresses)
{
    *scopes = (struct scopes){.unit = unit->cu};
    walk(scopes, unit, addresses);
    range_index_sort(&scopes->code);
}

void scopes_deinit(struct scopes *scopes)
{
    array_deinit(&scopes->entries);
    range_index_deinit(&scopes->code);
}

const struct scope *scopes_at_address(const struct scopes *scopes, uint64_t address,
                                      const struct scope *within)
{
    const struct scope *innermost = NULL;
    for (const struct indexed_range *range = range_index_first(&scopes->code, address); range;
         range = range_index_next(&scopes->code, range, address)) {
        const struct scope *scope = &scopes->entries.items[range->value];
        if (within && (scope->start < within->start || scope->start >= within->end))
            continue;
        if (!innermost || scope->depth > innermost->depth)
            innermost = scope;
    }
    return innermost;
}

const struct scope *scopes_around(const struct scopes *scopes, const Dwarf_Die *die)
{
    const uint64_t place = (uintptr_t)die->addr;
    const size_t count = count_up_to_key(scopes->entries.items, scopes->entries.count,
                                         sizeof *scopes->entries.items, place - 1);
    const struct scope *scope = count ? &scopes->entries.items[count - 1] : NULL;
    while (scope && scope->end <= place)
        scope = scope_parent(scopes, scope);
    return scope;
}

const struct scope *scope_parent(const struct scopes *scopes, const struct scope *scope)
{
    return scope->parent ? &scopes->entries.items[scope->parent - 1] : NULL;
}

Dwarf_Die scope_die(const struct scopes *scopes, const struct scope *scope)
{
    return (Dwarf_Die){.addr = (void *)(uintptr_t)scope->start, .cu = scopes->unit};
}
