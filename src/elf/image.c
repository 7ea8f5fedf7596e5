#include "elf/image.h"

#include "base/array.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/once.h"
#include "input/decompress.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_SECTION_SIZE MIN(UINT64_C(8) << 30, SIZE_MAX / 4)

enum {
    MAX_SECTION_RATIO = 2048,      /* deflate cannot pass 1,032; debug information stays below 20 */
    MAX_EXPANDED_FILE = 512 << 20, /* a module, or MiniDebugInfo */
    HEADERS_SIZE = 16 << 10,       /* at either end of a file, as a rule */
    MIN_FENCED_SIZE = 128 << 10,
    COMPRESS_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

struct inflated_section {
    struct once once;
    uint8_t *data;
    size_t size;
};

struct image {
    struct elf_image visible;
    struct span mapping;
    struct buffer copy; /* holds the file where it is not mapped */
    ARRAY(struct elf_segment) segments;
    ARRAY(struct elf_segment) layout; /* the loadable segments, where the program's own file has them */
    ARRAY(struct elf_section) sections;
    struct inflated_section *inflated; /* one for each section; null if none is compressed */
    struct once mini_once;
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

static bool is_compressed(const struct elf_section *section)
{
    return section->flags & SHF_COMPRESSED || is_zdebug(section);
}

static void read_segments(struct image *image, Elf *elf)
{
    size_t count = 0;
    elf_getphdrnum(elf, &count);
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++)
        array_push(&image->segments, (struct elf_segment){
                                         .type = header.p_type,
                                         .flags = header.p_flags,
                                         .offset = header.p_offset,
                                         .address = header.p_vaddr,
                                         .file_size = header.p_filesz,
                                         .memory_size = header.p_memsz,
                                         .alignment = header.p_align,
                                     });
    image->visible.segments = image->segments.items;
    image->visible.segment_count = image->segments.count;
}

static void read_sections(struct image *image, Elf *elf)
{
    size_t count = 0, names_index = 0;
    GElf_Shdr header;
    struct span names = {0};
    elf_getshdrnum(elf, &count);
    if (elf_getshdrstrndx(elf, &names_index) == 0 && gelf_getshdr(elf_getscn(elf, names_index), &header))
        names = span_slice(image->visible.file, header.sh_offset, header.sh_size);

    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        struct cursor name = cursor_over(span_from(names, header.sh_name), false);
        array_push(&image->sections, (struct elf_section){
                                         .name = cursor_string(&name),
                                         .type = header.sh_type,
                                         .link = header.sh_link,
                                         .info = header.sh_info,
                                         .flags = header.sh_flags,
                                         .address = header.sh_addr,
                                         .offset = header.sh_offset,
                                         .size = header.sh_size,
                                         .entry_size = header.sh_entsize,
                                         .alignment = header.sh_addralign,
                                     });
        if (!image->inflated && is_compressed(&image->sections.items[i]))
            image->inflated = allocate(count, sizeof *image->inflated);
    }
    image->visible.sections = image->sections.items;
    image->visible.section_count = image->sections.count;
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

/* Every Elf handle is private to this call, so libelf needs no lock. */
static bool read_headers(struct image *image)
{
    struct elf_image *visible = &image->visible;
    if (!span_starts_with(visible->file, span_of_string(ELFMAG)))
        return false;
    Elf *elf = elf_memory((char *)visible->file.data, visible->file.size);
    GElf_Ehdr header;
    const bool is_elf = elf && gelf_getehdr(elf, &header);
    if (is_elf) {
        visible->arch = arch_from_elf_machine(header.e_machine);
        visible->machine = header.e_machine;
        visible->type = header.e_type;
        visible->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
        visible->swap = (header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
        visible->is_cut_short =
            header.e_shnum &&
            !span_slice(visible->file, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize).size;
        visible->entry = header.e_entry;
        read_segments(image, elf);
        read_sections(image, elf);
        restore_layout(image);
        visible->build_id = read_build_id(image);
    }
    elf_end(elf);
    return is_elf;
}

/* On a fault the kernel also maps the cached pages nearby, megabytes of them, but never past the end of an
 * area. A harmless flag makes `part` an area of its own, which then costs nothing until it is read. */
static void set_fence(struct span part, bool is_raised)
{
    if (part.size < MIN_FENCED_SIZE)
        return;
    const size_t mask = (size_t)sysconf(_SC_PAGESIZE) - 1, lead = -(uintptr_t)part.data & mask;
    madvise((void *)(part.data + lead), (part.size - lead) & ~mask, is_raised ? MADV_DONTDUMP : MADV_DODUMP);
}

/* So that opening a file costs the same whatever the size of its symbol tables. */
static bool read_headers_alone(struct image *image)
{
    const struct span middle =
        span_slice(image->mapping, HEADERS_SIZE, image->mapping.size - 2 * HEADERS_SIZE);
    set_fence(middle, true);
    if (!read_headers(image))
        return false;
    set_fence(middle, false);
    array_for_each (section, &image->sections)
        if (section->type == SHT_SYMTAB || section->type == SHT_DYNSYM || section->type == SHT_STRTAB)
            set_fence(span_slice(image->mapping, section->offset, section->size), true);
    return true;
}

/* Takes over `mapping`, in which case `bytes` is the same. */
static struct elf_image *image_create(char *path, struct span bytes, struct span mapping, struct error *error)
{
    struct image *image = allocate(1, sizeof *image);
    image->visible.path = path;
    image->visible.file = image->mapping = mapping;
    const enum compression compression = compression_of(bytes);
    const bool is_packed_module = compression != COMPRESSION_NONE && strstr(path_name(path), ".ko.");
    if ((is_packed_module || !mapping.size) &&
        decompress(compression, bytes, MAX_EXPANDED_FILE, &image->copy))
        image->visible.file = buffer_span(&image->copy);
    if (read_headers_alone(image))
        return &image->visible;
    fail(error, "%s is not an ELF file", path);
    elf_image_close(&image->visible);
    errno = ENOEXEC;
    return NULL;
}

struct elf_image *elf_image_open(const char *root, const char *path, struct error *error)
{
    char *found = root ? path_resolve_in_root(root, path) : copy_string(path);
    const int descriptor = found ? file_open_regular(NULL, found) : -1;
    struct span mapping;
    const bool is_mapped = descriptor >= 0 && file_map(descriptor, &mapping);
    const int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    if (is_mapped)
        return image_create(found, mapping, mapping, error);
    free(found);
    errno = cause;
    fail_errno(error, "cannot read %s%s", root ? root : "", path);
    return NULL;
}

struct elf_image *elf_image_from_bytes(const char *name, struct span bytes, struct error *error)
{
    return image_create(copy_string(name), bytes, (struct span){0}, error);
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    struct image *self = image_of(image);
    elf_image_close(self->mini);
    for (size_t i = 0; self->inflated && i < self->sections.count; i++)
        free(self->inflated[i].data);
    free(self->inflated);
    array_deinit(&self->sections);
    array_deinit(&self->layout);
    array_deinit(&self->segments);
    buffer_deinit(&self->copy);
    file_unmap(self->mapping);
    free((char *)image->path);
    free(self);
}

const struct elf_section *elf_find_section(const struct elf_image *image, const char *name)
{
    array_for_each (section, &image_of(image)->sections)
        if (section->type != SHT_NOBITS &&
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

static enum compression read_compression_header(const struct elf_image *image,
                                                const struct elf_section *section, struct cursor *cursor,
                                                uint64_t *size)
{
    if (!(section->flags & SHF_COMPRESSED)) {
        const bool has_magic = span_equals(cursor_take(cursor, 4), span_of_string("ZLIB"));
        cursor->swap = !HOST_IS_BIG_ENDIAN;
        *size = cursor_u64(cursor);
        return has_magic ? COMPRESSION_DEFLATE : COMPRESSION_NONE;
    }
    const size_t word = image->is_64_bit ? 8 : 4;
    const uint32_t type = cursor_u32(cursor);
    cursor_seek(cursor, word);
    *size = cursor_unsigned(cursor, word);
    cursor_skip(cursor, word); /* the alignment */
    return type == ELFCOMPRESS_ZLIB ? COMPRESSION_DEFLATE
           : type == COMPRESS_ZSTD  ? COMPRESSION_ZSTD
                                    : COMPRESSION_NONE;
}

struct packed_section {
    enum compression compression;
    struct span stream;
    size_t size; /* expanded; zero if the section is damaged */
};

static struct packed_section packed_section_of(const struct elf_image *image,
                                               const struct elf_section *section)
{
    if (!section || section->type == SHT_NOBITS)
        return (struct packed_section){0};
    const struct span stored = span_slice(image->file, section->offset, section->size);
    if (!is_compressed(section))
        return (struct packed_section){COMPRESSION_NONE, stored, stored.size};
    struct cursor cursor = cursor_over(stored, image->swap);
    uint64_t size;
    const enum compression compression = read_compression_header(image, section, &cursor, &size);
    if (cursor.failed || compression == COMPRESSION_NONE || size > MAX_SECTION_SIZE ||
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
    return decompress_exactly(packed.compression, packed.stream, output, size);
}

struct span elf_section_bytes(const struct elf_image *image, const struct elf_section *section)
{
    const struct packed_section packed = packed_section_of(image, section);
    if (packed.compression == COMPRESSION_NONE)
        return packed.stream;
    struct inflated_section *inflated = &image_of(image)->inflated[section - image->sections];
    if (once_begin(&inflated->once)) {
        inflated->data = reallocate(NULL, packed.size, 1);
        inflated->size = elf_section_expand(image, section, inflated->data, packed.size) ? packed.size : 0;
        once_end(&inflated->once);
    }
    return (struct span){inflated->data, inflated->size};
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
        *offset = address - segment->address + segment->offset;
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
        self->mini = packed.size ? elf_image_from_bytes(image->path, packed, &ignored) : NULL;
        once_end(&self->mini_once);
    }
    return self->mini;
}
