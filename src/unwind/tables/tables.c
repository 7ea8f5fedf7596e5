#include "unwind/tables/tables.h"

#include "base/once.h"
#include "unwind/tables/cfi_program.h"
#include "unwind/tables/exidx.h"
#include "unwind/tables/sframe.h"

#include <elf.h>

/* Finding .debug_frame means seeking a debug file, and most addresses never need it. */
struct lazy_cfi {
    struct once once;
    struct cfi_index index;
};

struct tables {
    const struct architecture *architecture; /* null if the binary cannot be unwound */
    struct cfi_index eh_frame;
    struct lazy_cfi *debug_frame;
    struct sframe_table sframe;
    struct exidx_table exidx;
};

/* A loaded table: by its segment, as stripping can remove the section headers, or else by its section. */
static struct span find_loaded(const struct elf_image *image, uint32_t segment_type, const char *name,
                               uint64_t *address)
{
    const struct elf_segment *segment = elf_find_segment(image, segment_type);
    if (segment && segment->file_size) {
        *address = segment->address;
        return span_slice(image->file, segment->offset, segment->file_size);
    }
    const struct elf_section *section = elf_find_section(image, name);
    *address = section ? section->address : 0;
    return elf_section_bytes(image, section);
}

static void index_eh_frame(struct tables *tables, const struct elf_image *image)
{
    struct cfi_section header = {.word_size = tables->architecture->word_size}, frames = header;
    header.bytes = find_loaded(image, PT_GNU_EH_FRAME, ".eh_frame_hdr", &header.address);
    const struct elf_section *section = elf_find_section(image, ".eh_frame");
    if (section) {
        frames.address = section->address;
        frames.bytes = elf_section_bytes(image, section);
    } else if (cfi_header_find_section(&header, &frames.address)) {
        frames.bytes = elf_bytes_at(image, frames.address);
    }
    cfi_index_init(&tables->eh_frame, &frames, &header);
}

static struct span loaded_bytes_at(const void *image, uint64_t address)
{
    return elf_bytes_at(image, address);
}

static void *tables_create(struct binary *binary)
{
    struct tables *tables = allocate(1, sizeof *tables);
    tables->debug_frame = allocate(1, sizeof *tables->debug_frame);
    const struct elf_image *image = binary_code(binary);
    const struct elf_image *described = image ? image : binary_debug_file(binary);
    tables->architecture = architecture_of_image(described);
    if (!image || !tables->architecture)
        return tables;

    index_eh_frame(tables, image);
    uint64_t address;
    const struct span sframe = find_loaded(image, SEGMENT_SFRAME, ".sframe", &address);
    sframe_table_init(&tables->sframe, tables->architecture, sframe, address);
    if (image->machine == EM_ARM) {
        const struct span index = find_loaded(image, PT_ARM_EXIDX, ".ARM.exidx", &address);
        tables->exidx = (struct exidx_table){index, address, loaded_bytes_at, image};
    }
    return tables;
}

static void tables_destroy(void *object)
{
    struct tables *tables = object;
    cfi_index_deinit(&tables->eh_frame);
    cfi_index_deinit(&tables->debug_frame->index);
    free(tables->debug_frame);
    free(tables);
}

static struct span debug_frame_of(const struct elf_image *image)
{
    return image ? elf_section_bytes(image, elf_find_section(image, ".debug_frame")) : (struct span){0};
}

static const struct cfi_index *debug_frame_index(const struct tables *tables, struct binary *binary)
{
    struct lazy_cfi *lazy = tables->debug_frame;
    if (once_begin(&lazy->once)) {
        struct cfi_section section = {debug_frame_of(binary_code(binary)), 0, tables->architecture->word_size,
                                      true};
        if (!section.bytes.size)
            section.bytes = debug_frame_of(binary_debug_file(binary));
        cfi_index_init(&lazy->index, &section, NULL);
        once_end(&lazy->once);
    }
    return &lazy->index;
}

/* A return address cannot lie in the caller's frame. Where CFI says so, its CFA is too low: glibc's lazy
 * resolver for arm64 long left out what the PLT pushes. */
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

static bool find_in_cfi(const struct tables *tables, const struct cfi_index *index, uint64_t address,
                        struct table_entry *entry, struct rule *rule)
{
    struct cfi_entry found;
    if (!cfi_index_find(index, address, &found))
        return false;
    *entry = (struct table_entry){found.start, found.end, true};
    if (!rule)
        return true;
    if (!cfi_find_rule(&found, tables->architecture, address, rule))
        return false;
    raise_cfa_over_return_address(rule, tables->architecture);
    return true;
}

static bool find_in_sframe(const struct tables *tables, uint64_t address, struct table_entry *entry,
                           struct rule *rule)
{
    struct sframe_function found;
    if (!sframe_find(&tables->sframe, address, &found))
        return false;
    *entry = (struct table_entry){found.start, found.end, true};
    return !rule || sframe_find_rule(&tables->sframe, &found, address, rule);
}

static bool find_in_exidx(const struct tables *tables, uint64_t address, struct table_entry *entry,
                          struct rule *rule)
{
    struct exidx_entry found;
    if (!exidx_find(&tables->exidx, address, &found) || !found.can_unwind)
        return false;
    *entry = (struct table_entry){found.start, found.end, false};
    return !rule || exidx_find_rule(&found, rule);
}

bool tables_find(struct binary *binary, uint64_t address, struct table_entry *entry, struct rule *rule)
{
    const struct tables *tables = binary_unwind_index(binary, tables_create, tables_destroy);
    return tables->architecture &&
           (find_in_cfi(tables, &tables->eh_frame, address, entry, rule) ||
            find_in_cfi(tables, debug_frame_index(tables, binary), address, entry, rule) ||
            find_in_sframe(tables, address, entry, rule) || find_in_exidx(tables, address, entry, rule));
}
