#include "symbol/elf_names.h"

#include "symbol/label_extent.h"

void elf_names_init(struct elf_names *names, struct binary *binary)
{
    *names = (struct elf_names){.binary = binary, .plt.image = binary_code(binary)};
    symbol_table_init(&names->own, binary_code(binary));
}

void elf_names_deinit(struct elf_names *names)
{
    symbol_table_deinit(&names->own);
    symbol_table_deinit(&names->debug);
    plt_deinit(&names->plt);
    if (names->has_go)
        pclntab_deinit(&names->go);
    table_deinit(&names->label_extents);
}

static const struct symbol_table *debug_table(struct elf_names *names)
{
    if (!names->has_read_debug_file)
        symbol_table_init(&names->debug, binary_debug_file(names->binary));
    names->has_read_debug_file = true;
    return &names->debug;
}

const struct symbol_table *elf_names_fullest(struct elf_names *names)
{
    const struct symbol_table *debug = debug_table(names);
    return debug->sources[SYMBOLS_STATIC].count ? debug : &names->own;
}

static bool find_plt_entry(struct elf_names *names, uint64_t address, struct elf_name *name)
{
    struct plt_target target;
    if (!plt_find(&names->plt, address, &target))
        return false;
    struct named_address function;
    *name =
        (struct elf_name){.symbol.start = target.start, .is_plt_entry = true, .resolver = target.resolver};
    if (target.name)
        name->symbol.name = span_of_string(target.name);
    else if (symbol_table_find_indirect(&names->own, target.resolver, &function) ||
             symbol_table_find_indirect(debug_table(names), target.resolver, &function))
        name->symbol.name = function.name;
    return true;
}

/* The code that all lazy entries share. */
static bool find_plt_header(const struct elf_names *names, uint64_t address, struct elf_name *name)
{
    const struct elf_section *section = elf_plt_section_at(names->plt.image, address);
    if (section)
        name->symbol = (struct named_address){span_of_string(section->name), section->address};
    return section != NULL;
}

static bool find_label(struct elf_names *names, uint64_t address, struct elf_name *name)
{
    /* The next symbol bounds a label, so only the fuller table may be asked for one. */
    struct label label;
    if (!symbol_table_find_label(elf_names_fullest(names), address, &label))
        return false;
    uint64_t extent = table_get(&names->label_extents, label.value);
    if (!extent) {
        extent = label_extent(module_of(names->binary), label.value, label.room);
        extent = MAX(extent, 1);
        table_put(&names->label_extents, label.value, extent);
    }
    name->symbol = label.symbol;
    return address - label.symbol.start < extent;
}

const struct pclntab *elf_names_pclntab(struct elf_names *names)
{
    if (!names->has_sought_go)
        names->has_go = pclntab_init(&names->go, binary_code(names->binary));
    names->has_sought_go = true;
    return names->has_go ? &names->go : NULL;
}

static bool find_go_function(struct elf_names *names, uint64_t address, struct elf_name *name)
{
    const struct pclntab *table = elf_names_pclntab(names);
    struct go_function function;
    if (!table || !pclntab_find(table, address, &function))
        return false;
    name->symbol = (struct named_address){span_of_string(pclntab_name(table, &function)), function.start};
    return name->symbol.name.size;
}

bool elf_names_find(struct elf_names *names, uint64_t address, struct elf_name *name)
{
    *name = (struct elf_name){0};
    return symbol_table_find_sized(&names->own, address, &name->symbol) ||
           find_plt_entry(names, address, name) || find_plt_header(names, address, name) ||
           symbol_table_find_sized(debug_table(names), address, &name->symbol) ||
           find_go_function(names, address, name) || find_label(names, address, name);
}

struct range elf_names_alike(const struct elf_names *names, uint64_t address)
{
    if (names->has_go || elf_plt_section_at(names->plt.image, address))
        return (struct range){0};
    return range_overlap(symbol_table_alike(&names->own, address),
                         symbol_table_alike(&names->debug, address));
}
