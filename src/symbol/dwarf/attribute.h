/* Attributes of an entry itself, never those that it inherits. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

static inline const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* Zero if it is absent. */
static inline uint64_t number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static inline bool reference_attribute(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, name, &attribute))
        return false;
    if (attribute.form == DW_FORM_ref_sup4) /* libdw 0.188 follows only the GNU form into the other file */
        attribute.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&attribute, target) != NULL;
}
