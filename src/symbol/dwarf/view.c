#include "symbol/dwarf/view.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/shortage.h"

#include <dwarf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_NAME_SIZE = 32,
    MIN_MAPPED_SIZE = 256 << 10,
    MAX_ATTRIBUTES = 256, /* of one entry; compilers give a tenth of that */
    /* A null section, ours, one to please libdw, and the names. */
    PLACEHOLDER_INDEX = SECTION_COUNT + 1,
    NAMES_INDEX,
    HEADER_COUNT,
};

static const char section_names[HEADER_COUNT][MAX_NAME_SIZE] = {
    [1 + SECTION_INFO] = ".debug_info",
    [1 + SECTION_ABBREV] = ".debug_abbrev",
    [1 + SECTION_STR] = ".debug_str",
    [1 + SECTION_LINE_STR] = ".debug_line_str",
    [1 + SECTION_STR_OFFSETS] = ".debug_str_offsets",
    [1 + SECTION_ADDR] = ".debug_addr",
    [1 + SECTION_RANGES] = ".debug_ranges",
    [1 + SECTION_RNGLISTS] = ".debug_rnglists",
    [1 + SECTION_ARANGES] = ".debug_aranges",
    [PLACEHOLDER_INDEX] = ".debug_frame", /* without one, it refuses a dwz file that has only strings */
    [NAMES_INDEX] = ".shstrtab",
};

struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[HEADER_COUNT];
    char names[sizeof section_names];
};

struct dwarf_part dwarf_part_of(const struct elf_image *image, const struct elf_section *section)
{
    return (struct dwarf_part){image, section, 0, section ? elf_section_size(image, section) : 0};
}

struct dwarf_part dwarf_part_slice(struct dwarf_part part, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, part.size);
    return (struct dwarf_part){part.image, part.section, part.start + offset, MIN(size, part.size - offset)};
}

struct dwarf_sections dwarf_sections_of(const struct elf_image *image, const char *suffix)
{
    struct dwarf_sections sections;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        char name[2 * MAX_NAME_SIZE];
        snprintf(name, sizeof name, "%.*s%s", MAX_NAME_SIZE, section_names[1 + i], suffix);
        sections.parts[i] = dwarf_part_of(image, elf_find_section(image, name));
    }
    return sections;
}

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

static bool is_worth_mapping(const struct dwarf_part *part)
{
    return part->size >= MIN_MAPPED_SIZE && !elf_section_is_compressed(part->section);
}

static uint64_t offset_in_file(const struct dwarf_part *part)
{
    return part->section->offset + part->start;
}

/* Each section gets pages of its own, and a zeroed one after them for libdw's reads past a damaged end.
 * Returns the size of all. */
static uint64_t lay_out(const struct dwarf_sections *sections, struct headers *headers)
{
    *headers = (struct headers){
        .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                             HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_machine = sections->parts[SECTION_INFO].image->machine,
                 .e_version = EV_CURRENT,
                 .e_shoff = offsetof(struct headers, sections),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = HEADER_COUNT,
                 .e_shstrndx = NAMES_INDEX},
    };
    memcpy(headers->names, section_names, sizeof section_names);
    for (uint32_t i = 1; i < HEADER_COUNT; i++) {
        headers->sections[i] = (Elf64_Shdr){.sh_name = i * MAX_NAME_SIZE,
                                            .sh_type = i == NAMES_INDEX ? SHT_STRTAB : SHT_PROGBITS,
                                            .sh_offset = offsetof(struct headers, names),
                                            .sh_size = sizeof section_names};
    }
    const uint64_t page = page_size();
    uint64_t size = page;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        const struct dwarf_part *part = &sections->parts[i];
        Elf64_Shdr *header = &headers->sections[1 + i];
        header->sh_offset = size + (is_worth_mapping(part) ? offset_in_file(part) % page : 0);
        header->sh_size = part->size;
        size = (header->sh_offset + part->size + 2 * page - 1) / page * page;
    }
    return size;
}

/* libdw takes the byte order of the DWARF from that of the headers. */
static void swap_headers(struct headers *headers)
{
    const unsigned order = HOST_IS_BIG_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB;
    headers->file.e_ident[EI_DATA] = (unsigned char)order;
    Elf_Data parts[] = {
        {.d_buf = &headers->file, .d_type = ELF_T_EHDR, .d_size = sizeof headers->file},
        {.d_buf = headers->sections, .d_type = ELF_T_SHDR, .d_size = sizeof headers->sections},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i].d_version = EV_CURRENT;
        elf64_xlatetof(&parts[i], &parts[i], order);
    }
}

static bool map_part(const struct dwarf_part *part, uint8_t *place)
{
    const int descriptor = file_open_regular(NULL, part->image->path);
    if (descriptor < 0)
        return false;
    const size_t lead = (size_t)(offset_in_file(part) % page_size());
    struct stat status;
    /* The size differs if the file was compressed as a whole, or has been replaced. */
    const bool is_mapped = fstat(descriptor, &status) == 0 &&
                           (uint64_t)status.st_size == part->image->file.size &&
                           mmap(place - lead, lead + (size_t)part->size, PROT_READ, MAP_PRIVATE | MAP_FIXED,
                                descriptor, (off_t)(offset_in_file(part) - lead)) != MAP_FAILED;
    close(descriptor);
    return is_mapped;
}

static bool copy_part(const struct dwarf_part *part, uint8_t *place)
{
    if (!part->start)
        return elf_section_expand(part->image, part->section, place, (size_t)part->size);
    const struct span bytes =
        span_slice(elf_section_bytes(part->image, part->section), part->start, part->size);
    if (bytes.data)
        memcpy(place, bytes.data, bytes.size);
    return bytes.data != NULL;
}

static bool fill_sections(struct dwarf_view *view, const struct dwarf_sections *sections,
                          const struct headers *headers)
{
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        const struct dwarf_part *part = &sections->parts[i];
        uint8_t *place = (uint8_t *)view->memory.data + headers->sections[1 + i].sh_offset;
        const bool is_mapped = is_worth_mapping(part) && map_part(part, place);
        if (is_mapped && i == SECTION_INFO)
            view->mapped_info = (struct span){place, (size_t)part->size};
        if (!is_mapped && part->size && !copy_part(part, place))
            return false;
    }
    return true;
}

/* Attributes can take no room in an entry, yet libdw steps through them all for each question about it. */
static bool measure_abbreviations(struct dwarf_view *view, struct span bytes)
{
    struct cursor cursor = cursor_over(bytes, false);
    for (uint64_t in_table = 0; cursor_left(&cursor) && !cursor.failed;) {
        in_table = cursor_uleb128(&cursor) ? in_table + 1 : 0;
        if (!in_table)
            continue;
        view->most_abbreviations = MAX(view->most_abbreviations, in_table);
        cursor_uleb128(&cursor); /* the tag */
        cursor_u8(&cursor);
        for (unsigned count = 0;; count++) {
            const uint64_t name = cursor_uleb128(&cursor), form = cursor_uleb128(&cursor);
            if (!name && !form)
                break;
            if (count == MAX_ATTRIBUTES)
                return false;
            if (form == DW_FORM_implicit_const)
                cursor_sleb128(&cursor);
        }
    }
    return true;
}

bool dwarf_view_open(struct dwarf_view *view, const struct dwarf_sections *sections)
{
    *view = (struct dwarf_view){0};
    struct headers headers;
    const uint64_t size = lay_out(sections, &headers);
    if (size > SIZE_MAX / 2 || elf_version(EV_CURRENT) == EV_NONE)
        return false;
    void *memory =
        mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        shortage_check(sections->parts[SECTION_INFO].image->path);
        return false;
    }
    view->memory = (struct span){memory, (size_t)size};
    const Elf64_Shdr *abbreviations = &headers.sections[1 + SECTION_ABBREV];
    if (!fill_sections(view, sections, &headers) ||
        !measure_abbreviations(view,
                               span_slice(view->memory, abbreviations->sh_offset, abbreviations->sh_size))) {
        dwarf_view_close(view);
        return false;
    }
    if (sections->parts[SECTION_INFO].image->swap)
        swap_headers(&headers);
    memcpy(memory, &headers, sizeof headers);

    view->elf = elf_memory(memory, (size_t)size);
    view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
    if (!view->dwarf)
        dwarf_view_close(view);
    return view->dwarf != NULL;
}

void dwarf_view_close(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    file_unmap(view->memory);
    *view = (struct dwarf_view){0};
}

void dwarf_view_drop_pages(const struct dwarf_view *view)
{
    const size_t lead = (size_t)((uintptr_t)view->mapped_info.data % page_size());
    if (view->mapped_info.size)
        madvise((void *)(view->mapped_info.data - lead), lead + view->mapped_info.size, MADV_DONTNEED);
}
