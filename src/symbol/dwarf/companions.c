#include "symbol/dwarf/companions.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"
#include "symbol/dwarf/attribute.h"
#include "symbol/dwarf/package.h"

#include <dwarf.h>

static struct cursor cursor_over_section(const struct elf_image *image, const char *name)
{
    return cursor_over(elf_section_bytes(image, elf_find_section(image, name)), image->swap);
}

/* DWARF 5's form of the link. Both files have the section, with the same checksum. */
static struct span read_supplement_link(const struct elf_image *image, const char **path)
{
    struct cursor link = cursor_over_section(image, ".debug_sup");
    cursor_skip(&link, 3); /* the version, and which of the two files this is */
    *path = cursor_string(&link);
    return cursor_take(&link, cursor_uleb128(&link));
}

static bool is_supplement(const struct elf_image *image, const void *checksum)
{
    const char *path;
    return span_equals(read_supplement_link(image, &path), *(const struct span *)checksum) && !*path;
}

bool companions_open_shared(struct companions *companions, struct dwarf_view *view)
{
    const struct elf_image *image = NULL;
    struct cursor link = cursor_over_section(companions->image, ".gnu_debugaltlink");
    const char *path = cursor_string(&link);
    if (*path) {
        const struct build_id id = build_id_from_bytes(span_from(link.bytes, link.position));
        image = binary_find_companion(companions->binary, path, &id, NULL, NULL);
    } else {
        const struct span checksum = read_supplement_link(companions->image, &path);
        if (!*path)
            return false;
        image = binary_find_companion(companions->binary, path, NULL, is_supplement, &checksum);
    }
    if (!image) {
        warnings_add(companions->warnings,
                     "%s: its dwz file %s was not found, so some inlined functions have no name",
                     companions->binary->recorded.path, path);
        return false;
    }
    const struct dwarf_sections sections = dwarf_sections_of(image, "");
    return dwarf_view_open(view, &sections);
}

struct split_query {
    uint64_t id;
    struct dwarf_part addresses, ranges; /* the unit's parts of two sections that stay with the skeleton */
    struct dwarf_view *view;
    Dwarf_Die *unit;
};

static bool open_unit_in(struct dwarf_sections sections, const struct split_query *query)
{
    sections.parts[SECTION_ADDR] = query->addresses;
    sections.parts[SECTION_RANGES] = query->ranges;
    if (!dwarf_view_open(query->view, &sections))
        return false;
    uint8_t type;
    uint64_t id;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(query->view->dwarf, unit, &unit, NULL, &type, query->unit, NULL) == 0;) {
        if (type == DW_UT_split_compile &&
            dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 && id == query->id)
            return true;
    }
    dwarf_view_close(query->view);
    return false;
}

static bool open_unit(const struct elf_image *image, const struct split_query *query)
{
    struct dwarf_sections sections = dwarf_sections_of(image, ".dwo");
    if (is_dwarf_package(image))
        return package_select_unit(image, query->id, &sections) && open_unit_in(sections, query);
    /* With type units, gcc leaves many sections of this name, and the unit that is wanted in the last. */
    for (size_t i = 0; i < image->section_count; i++) {
        if (strcmp(image->sections[i].name, ".debug_info.dwo") == 0)
            sections.parts[SECTION_INFO] = dwarf_part_of(image, &image->sections[i]);
    }
    return open_unit_in(sections, query);
}

static bool has_unit(const struct elf_image *image, const void *context)
{
    const struct split_query *query = context;
    const bool found = open_unit(image, query);
    dwarf_view_close(query->view);
    return found;
}

/* Frees `path`. */
static const struct elf_image *find_split_file(struct binary *binary, char *path,
                                               const struct split_query *query)
{
    const struct elf_image *image = binary_find_companion(binary, path, NULL, has_unit, query);
    free(path);
    return image;
}

static const struct elf_image *find_dwo(struct binary *binary, const char *folder, const char *name,
                                        const struct split_query *query)
{
    char *path = folder && name[0] != '/' ? format_string("%s/%s", folder, name) : copy_string(name);
    const struct elf_image *image = find_split_file(binary, path, query);
    return image ? image : find_split_file(binary, copy_string(path_name(name)), query);
}

static const struct elf_image *find_package(struct binary *binary, const struct split_query *query)
{
    const char *path = binary->recorded.path;
    const struct elf_image *image = find_split_file(binary, format_string("%s.dwp", path), query);
    return image ? image : find_split_file(binary, format_string("%s.dwp", path_name(path)), query);
}

/* DWARF 5 renamed the attributes of the GNU extension. */
static unsigned present_of(Dwarf_Die *die, unsigned standard, unsigned extension)
{
    return dwarf_hasattr(die, standard) ? standard : extension;
}

bool companions_open_split(struct companions *companions, Dwarf_Die *skeleton, struct dwarf_view *view,
                           Dwarf_Die *unit)
{
    const struct dwarf_part *own = companions->sections->parts;
    const unsigned address_base = present_of(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base);
    struct split_query query = {
        .addresses =
            dwarf_part_slice(own[SECTION_ADDR], number_attribute(skeleton, address_base), UINT64_MAX),
        .ranges = dwarf_part_slice(own[SECTION_RANGES], number_attribute(skeleton, DW_AT_GNU_ranges_base),
                                   UINT64_MAX),
        .view = view,
        .unit = unit,
    };
    const char *name = string_attribute(skeleton, present_of(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name));
    if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &query.id, NULL, NULL) != 0)
        return false;
    if (companions->package && open_unit(companions->package, &query))
        return true;

    const struct elf_image *image =
        find_dwo(companions->binary, string_attribute(skeleton, DW_AT_comp_dir), name, &query);
    if (!image && !companions->package)
        image = companions->package = find_package(companions->binary, &query);
    if (image && open_unit(image, &query))
        return true;
    if (!companions->has_missed_split_unit)
        warnings_add(companions->warnings,
                     "%s: no %s or %s.dwp of this build was found, so inline frames are missing",
                     companions->binary->recorded.path, name, path_name(companions->binary->recorded.path));
    companions->has_missed_split_unit = true;
    return false;
}
