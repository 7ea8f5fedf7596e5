/* The two sections that hold a module's CFI. */
#include "unwind/tables/cfi_program.h"
#include "unwind/tables/format.h"

#include <elf.h>

static void *index_create(const struct cfi_section *section, const struct cfi_section *header)
{
    struct cfi_index *index = allocate(1, sizeof *index);
    cfi_index_init(index, section, header);
    return index;
}

static void index_destroy(void *index)
{
    cfi_index_deinit(index);
    free(index);
}

static void *index_eh_frame(struct module *module, const struct architecture *architecture)
{
    const struct elf_image *image = module_code(module);
    if (!image)
        return NULL;
    struct cfi_section header = {.word_size = architecture->word_size}, frames = header;
    header.bytes = find_loaded_table(image, PT_GNU_EH_FRAME, ".eh_frame_hdr", &header.address);
    const struct elf_section *section = elf_find_section(image, ".eh_frame");
    if (section) {
        frames.address = section->address;
        frames.bytes = elf_section_bytes(image, section);
    } else if (cfi_header_find_section(&header, &frames.address)) {
        frames.bytes = elf_bytes_at(image, frames.address);
    }
    return index_create(&frames, &header);
}

static struct span debug_frame_of(const struct elf_image *image)
{
    return image ? elf_section_bytes(image, elf_find_section(image, ".debug_frame")) : (struct span){0};
}

static void *index_debug_frame(struct module *module, const struct architecture *architecture)
{
    struct cfi_section section = {debug_frame_of(module_code(module)), 0, architecture->word_size, true};
    if (!section.bytes.size)
        section.bytes = debug_frame_of(module_debug_file(module));
    return section.bytes.size ? index_create(&section, NULL) : NULL;
}

/* A return address cannot lie in the caller's frame. Where CFI says so, its CFA is too low: glibc's
 * _dl_runtime_resolve for arm64 long left out what the PLT pushes. */
static void raise_cfa_over_return_address(struct rule *rule, const struct architecture *architecture)
{
    const struct location saved = rule->return_address;
    if (rule->source != SOURCE_CFI || rule->has_expression || saved.kind != LOCATION_MEMORY ||
        saved.base != REGISTER_CFA || saved.offset < 0 || saved.offset > INT16_MAX ||
        rule->cfa.offset > INT16_MAX)
        return;
    const int32_t rise = saved.offset + architecture->word_size;
    rule->cfa.offset += rise;
    rule->return_address.offset -= rise;
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        if (rule->registers[number].base == REGISTER_CFA && rule->registers[number].offset > INT16_MIN)
            rule->registers[number].offset -= rise;
}

static bool find(const void *index, const struct architecture *architecture, uint64_t address,
                 struct table_entry *entry, struct rule *rule)
{
    struct cfi_entry found;
    if (!cfi_index_find(index, address, &found))
        return false;
    *entry =
        (struct table_entry){found.start, found.end, true, {found.start, MIN(found.end, found.next_start)}};
    if (!rule)
        return true;
    if (!cfi_find_rule(&found, architecture, address, rule))
        return false;
    raise_cfa_over_return_address(rule, architecture);
    return true;
}

const struct table_format eh_frame_format = {index_eh_frame, index_destroy, find};
const struct table_format debug_frame_format = {index_debug_frame, index_destroy, find};
