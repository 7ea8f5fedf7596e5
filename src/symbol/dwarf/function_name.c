#include "symbol/dwarf/function_name.h"

#include "symbol/demangle.h"
#include "symbol/dwarf/attribute.h"

#include <dwarf.h>

enum {
    MAX_REFERENCES = 16, /* from a call to its function, to that one's declaration... */
    MAX_QUALIFIERS = 32,
};

struct declaration {
    Dwarf_Die die; /* the one that stands inside its namespace or class */
    const char *name, *linkage_name;
};

static bool follow_reference(Dwarf_Die *die)
{
    Dwarf_Die next;
    if (!reference_attribute(die, DW_AT_abstract_origin, &next) &&
        !reference_attribute(die, DW_AT_specification, &next))
        return false;
    *die = next;
    return true;
}

static struct declaration find_declaration(Dwarf_Die *die)
{
    struct declaration found = {.die = *die};
    for (int step = 0; step < MAX_REFERENCES; step++) {
        if (!found.name)
            found.name = string_attribute(&found.die, DW_AT_name);
        if (!found.linkage_name)
            found.linkage_name = string_attribute(&found.die, DW_AT_linkage_name);
        if (!found.linkage_name)
            found.linkage_name = string_attribute(&found.die, DW_AT_MIPS_linkage_name);
        if (!follow_reference(&found.die))
            break;
    }
    return found;
}

const char *function_linkage_name(Dwarf_Die *die)
{
    return find_declaration(die).linkage_name;
}

const char *function_symbol_name(Dwarf_Die *die)
{
    const struct declaration declaration = find_declaration(die);
    return declaration.linkage_name ? declaration.linkage_name : declaration.name ? declaration.name : "";
}

/* A definition states only what differs from its declaration. */
static bool find_stating_entry(Dwarf_Die *die, unsigned attribute, Dwarf_Die *found)
{
    *found = *die;
    for (int step = 0; !dwarf_hasattr(found, attribute); step++) {
        if (step == MAX_REFERENCES || !follow_reference(found))
            return false;
    }
    return true;
}

struct definition function_definition(struct units *units, Dwarf_Die *die, struct interner *strings)
{
    struct definition definition = {0};
    Dwarf_Die entry;
    if (find_stating_entry(die, DW_AT_decl_line, &entry))
        definition.line = (uint32_t)number_attribute(&entry, DW_AT_decl_line);
    struct unit *unit =
        find_stating_entry(die, DW_AT_decl_file, &entry) ? units_holding(units, &entry) : NULL;
    if (unit)
        definition.file =
            line_table_path(unit_files(units, unit), number_attribute(&entry, DW_AT_decl_file), strings);
    return definition;
}

static const char *stand_in_name(Dwarf_Die *die, const char *member)
{
    if (dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return strncmp(member, "operator()", strlen("operator()")) == 0 ? "{lambda}" : "{unnamed type}";
}

/* `member` is the name that will follow, or null for the function itself. */
static void append_qualified(struct units *units, Dwarf_Die *die, const char *member, int depth,
                             struct buffer *name)
{
    struct declaration declaration = find_declaration(die);
    if (declaration.linkage_name && demangle(declaration.linkage_name, name))
        return;
    const char *own = declaration.name ? declaration.name
                      : member         ? stand_in_name(die, member)
                                       : declaration.linkage_name;
    if (!own)
        return;
    struct unit *unit = depth < MAX_QUALIFIERS ? units_holding(units, &declaration.die) : NULL;
    const struct scopes *scopes = unit ? unit_scopes(units, unit) : NULL;
    const struct scope *scope = scopes ? scopes_around(scopes, &declaration.die) : NULL;
    if (scope) {
        Dwarf_Die outer = scope_die(scopes, scope);
        append_qualified(units, &outer, own, depth + 1, name);
        buffer_append_string(name, "::");
    }
    buffer_append_string(name, own);
}

void function_append_name(struct units *units, Dwarf_Die *die, struct buffer *name)
{
    append_qualified(units, die, NULL, 0, name);
}
