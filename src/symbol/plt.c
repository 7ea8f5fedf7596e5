#include "symbol/plt.h"

#include "elf/symbols.h"
#include "symbol/plt_entry.h"

struct slot_relocation {
    uint32_t symbol;
    uint64_t resolver;
};

static const uint32_t indirect_relocation_types[] = {
    [ARCH_X86_64] = R_X86_64_IRELATIVE, [ARCH_ARM64] = R_AARCH64_IRELATIVE, [ARCH_ARM] = R_ARM_IRELATIVE,
    [ARCH_RISCV64] = R_RISCV_IRELATIVE, [ARCH_I386] = R_386_IRELATIVE,
};

/* With `keep_all`, indices stay those of the table. */
static void add_relocations(struct plt *plt, struct span table, bool has_addends, bool keep_all)
{
    const struct elf_image *image = plt->image;
    const size_t word = image->is_64_bit ? 8 : 4;
    const unsigned type_bits = image->is_64_bit ? 32 : 8;
    struct cursor cursor = cursor_over(table, image->swap);
    while (cursor_left(&cursor) >= word * (has_addends ? 3 : 2)) {
        const uint64_t slot = cursor_unsigned(&cursor, word), info = cursor_unsigned(&cursor, word);
        const uint64_t addend = has_addends ? cursor_unsigned(&cursor, word) : 0;
        struct slot_relocation relocation = {.symbol = (uint32_t)(info >> type_bits)};
        if (info == indirect_relocation_types[image->arch]) {
            struct cursor contents = cursor_over(elf_bytes_at(image, slot), image->swap);
            relocation.resolver = has_addends ? addend : cursor_unsigned(&contents, word);
        }
        if (!relocation.symbol && !relocation.resolver && !keep_all)
            continue;
        array_push(&plt->relocations, relocation);
        table_put(&plt->by_slot, slot, plt->relocations.count);
    }
}

static void load_relocations(struct plt *plt)
{
    const struct elf_image *image = plt->image;
    uint64_t address, size, format;
    if (elf_dynamic_value(image, DT_JMPREL, &address) && elf_dynamic_value(image, DT_PLTRELSZ, &size) &&
        elf_dynamic_value(image, DT_PLTREL, &format))
        add_relocations(plt, span_slice(elf_bytes_at(image, address), 0, size), format == DT_RELA, true);
    plt->jump_count = plt->relocations.count;

    /* The others serve .plt.got, and the indirect functions of a static program. */
    size_t budget = image->file.size; /* against sections that overlap */
    for (size_t i = 0; i < image->section_count; i++) {
        const struct elf_section *section = &image->sections[i];
        if ((section->type != SHT_RELA && section->type != SHT_REL) || !(section->flags & SHF_ALLOC) ||
            section->size > budget)
            continue;
        budget -= (size_t)section->size;
        add_relocations(plt, span_slice(image->file, section->offset, section->size),
                        section->type == SHT_RELA, false);
    }
    plt->is_loaded = true;
}

static bool find_target(struct plt *plt, const struct plt_entry *entry, struct plt_target *target)
{
    if (!plt->is_loaded)
        load_relocations(plt);
    const uint64_t index = entry->slot ? table_get(&plt->by_slot, entry->slot) - 1 : entry->jump_relocation;
    if (index >= (entry->slot ? plt->relocations.count : plt->jump_count))
        return false;
    const struct slot_relocation *relocation = &plt->relocations.items[index];
    target->name = NULL;
    target->resolver =
        plt->image->arch == ARCH_ARM ? relocation->resolver & ~UINT64_C(1) : relocation->resolver;
    if (!relocation->symbol)
        return relocation->resolver != 0;
    const struct elf_symbols symbols = elf_symbols_of(plt->image, SHT_DYNSYM);
    target->name =
        symbols.count ? elf_symbol_name(&symbols, elf_symbol_at(&symbols, relocation->symbol).name) : "";
    return *target->name;
}

bool plt_find(struct plt *plt, uint64_t address, struct plt_target *target)
{
    const struct elf_section *section = elf_plt_section_at(plt->image, address);
    if (!plt->image || (!section && plt->image->section_count)) /* without sections, it may be anywhere */
        return false;
    const uint64_t first = section ? section->address : 0;
    const enum arch arch = plt->image->arch;
    const unsigned step = plt_entry_alignment(arch);
    uint64_t got = 0;
    elf_dynamic_value(plt->image, DT_PLTGOT, &got);
    /* The farthest start comes first, since an entry less its landing pad or Thumb stub is an entry too. */
    for (uint64_t back = MAX_PLT_ENTRY_SIZE - step + address % step; back < MAX_PLT_ENTRY_SIZE;
         back -= step) {
        struct plt_entry entry;
        target->start = address - back;
        if (back <= address - first &&
            plt_entry_decode(arch, elf_bytes_at(plt->image, target->start), target->start, got, &entry) &&
            back < entry.size && find_target(plt, &entry, target))
            return true;
    }
    return false;
}

void plt_deinit(struct plt *plt)
{
    array_deinit(&plt->relocations);
    table_deinit(&plt->by_slot);
}
