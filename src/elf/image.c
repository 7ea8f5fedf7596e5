#include "elf/image.h"

#include "base/array.h"
#include "base/cursor.h"
#include "base/once.h"

#include <elf.h>

#define MAX_SECTION_SIZE MIN(UINT64_C(8) << 30, SIZE_MAX / 4)

enum {
    MAX_SECTION_RATIO = 2048, /* deflate cannot pass 1,032; debug information stays below 20 */
    COMPRESS_ZSTD = 2,        /* ELFCOMPRESS_ZSTD, which older headers lack */
};

struct expanded_section {
    struct once once;
    uint8_t *data;
    size_t size;
};

struct image {
    struct elf_image visible;
    const struct elf_expander *expander;
    ARRAY(struct elf_segment) segments;
    ARRAY(struct elf_segment) layout; /* the loadable segments, where the program's own file has them */
    ARRAY(struct elf_section) sections;
    ARRAY(uint32_t) plt_sections;      /* their indexes */
    struct expanded_section *expanded; /* one for each section; null if none is compressed */
    struct once mini_once;
    struct buffer mini_bytes;
    struct elf_image *mini;
};

static struct image *image_of(const struct elf_image *image)
{
    return (struct image *)image;
}

static bool is_zdebug(const struct elf_section *section)
{
    return strncmp(section->name, ".zdebug_", 8) == 0;
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return section->flags & SHF_COMPRESSED || is_zdebug(section);
}

static bool has_bytes(const struct elf_image *image, const struct elf_section *section)
{
    return section->type != SHT_NOBITS && (image_of(image)->expander || !elf_section_is_compressed(section));
}

static bool is_plt(const struct elf_section *section)
{
    return section->flags & SHF_EXECINSTR &&
           (strncmp(section->name, ".plt", strlen(".plt")) == 0 || strcmp(section->name, ".iplt") == 0);
}

/* A table that is cut short is of no use: the names of the sections come last. */
static void read_sections(struct image *image, const struct elf_header *header)
{
    struct elf_image *visible = &image->visible;
    if (!header->sections_offset)
        return;
    const struct span table = span_from(visible->file, header->sections_offset);
    struct elf_section first, section;
    const bool has_first = elf_section_decode(header, table, 0, (struct span){0}, &first);
    const uint64_t count = header->section_count ? header->section_count : first.size;
    visible->is_cut_short =
        !has_first || count > UINT32_MAX || elf_section_table_size(header, (uint32_t)count) > table.size;
    if (visible->is_cut_short)
        return;

    const uint32_t names_index = header->names_index == SHN_XINDEX ? first.link : header->names_index;
    struct span names = {0};
    if (names_index < count && elf_section_decode(header, table, names_index, names, &section))
        names = span_slice(visible->file, section.offset, section.size);
    for (uint32_t i = 0; i < count && elf_section_decode(header, table, i, names, &section); i++) {
        array_push(&image->sections, section);
        if (is_plt(&section))
            array_push(&image->plt_sections, i);
        if (!image->expanded && elf_section_is_compressed(&section))
            image->expanded = allocate((size_t)count, sizeof *image->expanded);
    }
    visible->sections = image->sections.items;
    visible->section_count = image->sections.count;
}

/* A table that overruns the file may have a damaged count, so none of it is believed. */
static void read_segments(struct image *image, const struct elf_header *header)
{
    if (!header->segments_offset)
        return;
    const bool is_extended = header->segment_count == PN_XNUM && image->sections.count;
    const uint32_t count = is_extended ? image->sections.items[0].info : header->segment_count;
    const struct span table =
        span_slice(image->visible.file, header->segments_offset, elf_segment_table_size(header, count));
    struct elf_segment segment;
    for (uint32_t i = 0; elf_segment_decode(header, table, i, &segment); i++)
        array_push(&image->segments, segment);
    image->visible.segments = image->segments.items;
    image->visible.segment_count = image->segments.count;
}

/* Sections first: the program headers of a debug file may still hold the offsets of the original. */
static struct build_id read_build_id(struct image *image)
{
    const struct span file = image->visible.file;
    struct build_id id = {0};
    array_for_each (section, &image->sections)
        if (!id.size && section->type == SHT_NOTE)
            id = build_id_from_notes(span_slice(file, section->offset, section->size), section->alignment,
                                     image->visible.swap);
    array_for_each (segment, &image->segments)
        if (!id.size && segment->type == PT_NOTE)
            id = build_id_from_notes(span_slice(file, segment->offset, segment->file_size),
                                     segment->alignment, image->visible.swap);
    return id;
}

/* objcopy empties the segments of a debug file and moves them up. Linkers put each segment at the first
 * offset that agrees with its address, so the offsets of the code can be worked out again. */
static void restore_layout(struct image *image)
{
    bool was_emptied = false;
    array_for_each (segment, &image->segments) {
        if (segment->type == PT_LOAD) {
            array_push(&image->layout, *segment);
            was_emptied |= segment->flags & PF_X && segment->file_size < segment->memory_size;
        }
    }
    if (!was_emptied || elf_has_code(&image->visible))
        return;
    uint64_t end = 0;
    array_for_each (segment, &image->layout) {
        segment->offset = end + ((segment->address - end) & (MAX(segment->alignment, 1) - 1));
        segment->file_size = segment->memory_size;
        end = segment->offset + segment->file_size;
    }
}

struct elf_image *elf_image_create(const char *name, struct span bytes, const struct elf_expander *expander,
                                   struct error *error)
{
    struct elf_header header;
    if (!elf_header_decode(bytes, &header)) {
        fail(error, "%s is not an ELF file", name);
        return NULL;
    }
    struct image *image = allocate(1, sizeof *image);
    image->visible = (struct elf_image){
        .path = copy_string(name),
        .file = bytes,
        .arch = arch_from_elf_machine(header.machine),
        .machine = header.machine,
        .type = header.type,
        .is_64_bit = header.is_64_bit,
        .swap = header.swap,
        .entry = header.entry,
    };
    image->expander = expander;
    read_sections(image, &header);
    read_segments(image, &header);
    restore_layout(image);
    image->visible.build_id = read_build_id(image);
    return &image->visible;
}

void elf_image_destroy(struct elf_image *image)
{
    if (!image)
        return;
    struct image *self = image_of(image);
    elf_image_destroy(self->mini);
    for (size_t i = 0; self->expanded && i < self->sections.count; i++)
        free(self->expanded[i].data);
    free(self->expanded);
    array_deinit(&self->sections);
    array_deinit(&self->plt_sections);
    array_deinit(&self->layout);
    array_deinit(&self->segments);
    buffer_deinit(&self->mini_bytes);
    free((char *)image->path);
    free(self);
}

const struct elf_section *elf_plt_section_at(const struct elf_image *image, uint64_t address)
{
    for (size_t i = 0; image && i < image_of(image)->plt_sections.count; i++) {
        const struct elf_section *section = &image->sections[image_of(image)->plt_sections.items[i]];
        if (address - section->address < section->size)
            return section;
    }
    return NULL;
}

const struct elf_section *elf_find_section(const struct elf_image *image, const char *name)
{
    array_for_each (section, &image_of(image)->sections)
        if (has_bytes(image, section) &&
            (strcmp(section->name, name) == 0 ||
             (is_zdebug(section) && name[0] == '.' && strcmp(section->name + 2, name + 1) == 0)))
            return section;
    return NULL;
}

const struct elf_segment *elf_find_segment(const struct elf_image *image, uint32_t type)
{
    array_for_each (segment, &image_of(image)->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

static enum elf_compression read_compression_header(const struct elf_image *image,
                                                    const struct elf_section *section, struct cursor *cursor,
                                                    uint64_t *size)
{
    if (!(section->flags & SHF_COMPRESSED)) {
        const bool has_magic = span_equals(cursor_take(cursor, 4), span_of_string("ZLIB"));
        cursor->swap = !HOST_IS_BIG_ENDIAN;
        *size = cursor_u64(cursor);
        return has_magic ? ELF_COMPRESSION_ZLIB : ELF_COMPRESSION_NONE;
    }
    const size_t word = image->is_64_bit ? 8 : 4;
    const uint32_t type = cursor_u32(cursor);
    cursor_seek(cursor, word);
    *size = cursor_unsigned(cursor, word);
    cursor_skip(cursor, word); /* the alignment */
    return type == ELFCOMPRESS_ZLIB ? ELF_COMPRESSION_ZLIB
           : type == COMPRESS_ZSTD  ? ELF_COMPRESSION_ZSTD
                                    : ELF_COMPRESSION_NONE;
}

struct packed_section {
    enum elf_compression compression;
    struct span stream;
    size_t size; /* expanded; zero if the section is damaged */
};

static struct packed_section packed_section_of(const struct elf_image *image,
                                               const struct elf_section *section)
{
    if (!section || !has_bytes(image, section))
        return (struct packed_section){0};
    const struct span stored = span_slice(image->file, section->offset, section->size);
    if (!elf_section_is_compressed(section))
        return (struct packed_section){ELF_COMPRESSION_NONE, stored, stored.size};
    struct cursor cursor = cursor_over(stored, image->swap);
    uint64_t size;
    const enum elf_compression compression = read_compression_header(image, section, &cursor, &size);
    if (cursor.failed || compression == ELF_COMPRESSION_NONE || size > MAX_SECTION_SIZE ||
        size / MAX_SECTION_RATIO > stored.size)
        return (struct packed_section){0};
    return (struct packed_section){compression, span_from(stored, cursor.position), (size_t)size};
}

uint64_t elf_section_size(const struct elf_image *image, const struct elf_section *section)
{
    return packed_section_of(image, section).size;
}

bool elf_section_expand(const struct elf_image *image, const struct elf_section *section, uint8_t *output,
                        size_t size)
{
    const struct packed_section packed = packed_section_of(image, section);
    if (packed.compression != ELF_COMPRESSION_NONE)
        return image_of(image)->expander->expand_section(packed.compression, packed.stream, output, size);
    struct cursor cursor = cursor_over(packed.stream, false);
    cursor_copy(&cursor, output, size);
    return !cursor.failed;
}

struct span elf_section_bytes(const struct elf_image *image, const struct elf_section *section)
{
    const struct packed_section packed = packed_section_of(image, section);
    if (packed.compression == ELF_COMPRESSION_NONE)
        return packed.stream;
    struct expanded_section *expanded = &image_of(image)->expanded[section - image->sections];
    if (once_begin(&expanded->once)) {
        expanded->data = reallocate(NULL, packed.size, 1);
        expanded->size = elf_section_expand(image, section, expanded->data, packed.size) ? packed.size : 0;
        once_end(&expanded->once);
    }
    return (struct span){expanded->data, expanded->size};
}

static const struct elf_segment *segment_at(const struct elf_image *image, uint64_t address)
{
    array_for_each (segment, &image_of(image)->layout)
        if (address - segment->address < segment->file_size)
            return segment;
    return NULL;
}

struct span elf_bytes_at(const struct elf_image *image, uint64_t address)
{
    const struct elf_segment *segment = segment_at(image, address);
    if (!segment)
        return (struct span){0};
    const struct span rest = span_from(image->file, segment->offset);
    return span_from(span_slice(rest, 0, MIN(segment->file_size, rest.size)), address - segment->address);
}

bool elf_offset_to_address(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    const struct elf_segment *best = NULL;
    offset -= image->container_offset;
    array_for_each (segment, &image_of(image)->layout)
        if (offset - segment->offset < segment->file_size &&
            (!best || (segment->flags & ~best->flags & PF_X)))
            best = segment;
    if (best)
        *address = offset - best->offset + best->address;
    return best != NULL;
}

bool elf_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const struct elf_segment *segment = segment_at(image, address);
    if (segment)
        *offset = address - segment->address + segment->offset + image->container_offset;
    return segment != NULL;
}

bool elf_has_code(const struct elf_image *image)
{
    bool lost_code = false;
    array_for_each (section, &image_of(image)->sections) {
        if (section->flags & SHF_EXECINSTR && section->type != SHT_NOBITS)
            return true;
        lost_code |= (section->flags & SHF_EXECINSTR) != 0;
    }
    return !lost_code && elf_find_segment(image, PT_LOAD);
}

bool elf_dynamic_value(const struct elf_image *image, uint64_t tag, uint64_t *value)
{
    const struct elf_segment *segment = elf_find_segment(image, PT_DYNAMIC);
    if (!segment)
        return false;
    const size_t word = image->is_64_bit ? 8 : 4;
    struct cursor cursor =
        cursor_over(span_slice(image->file, segment->offset, segment->file_size), image->swap);
    for (uint64_t found; (found = cursor_unsigned(&cursor, word)) != DT_NULL;) {
        const uint64_t content = cursor_unsigned(&cursor, word);
        if (found == tag && !cursor.failed) {
            *value = content;
            return true;
        }
    }
    return false;
}

const struct elf_image *elf_mini_debug_info(const struct elf_image *image)
{
    struct image *self = image_of(image);
    if (once_begin(&self->mini_once)) {
        const struct span packed = elf_section_bytes(image, elf_find_section(image, ".gnu_debugdata"));
        struct error ignored;
        if (packed.size && self->expander && self->expander->expand_file(packed, &self->mini_bytes))
            self->mini =
                elf_image_create(image->path, buffer_span(&self->mini_bytes), self->expander, &ignored);
        once_end(&self->mini_once);
    }
    return self->mini;
}
