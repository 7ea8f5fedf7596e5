/* Finds a file's table, and the runtime's `moduledata`, which holds what the table's offsets count from. */
#include "elf/go/pointers.h"

#include <elf.h>

enum {
    HEADER_SIZE = 8, /* up to its first word */
    MAX_CANDIDATES = 16,
    MAX_TEXT_SECTIONS = 256,

    /* Words of `moduledata`. */
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
};

static bool read_version(uint32_t magic, enum go_version *version)
{
    static const uint32_t magics[] = {
        [GO_1_2] = 0xfffffffb, [GO_1_16] = 0xfffffffa, [GO_1_18] = 0xfffffff0, [GO_1_20] = 0xfffffff1};
    for (*version = GO_1_2; *version <= GO_1_20; ++*version)
        if (magics[*version] == magic)
            return true;
    return false;
}

/* All offsets count from the table's start, and the files are listed once for all functions. */
static void read_first_layout(struct pclntab *table, struct cursor *cursor)
{
    table->names = table->files = table->values = table->functions = cursor->bytes;
    table->index = cursor_take_array(cursor, (uint64_t)table->function_count * 2 + 1, table->word_size);
    table->units = span_from(cursor->bytes, cursor_u32(cursor));
}

static void read_parts(struct pclntab *table, struct cursor *cursor)
{
    /* The number of files, and since 1.18 the start of the code, which Go 1.26 leaves zero. */
    cursor_take_array(cursor, table->version >= GO_1_18 ? 2 : 1, table->word_size);
    struct span *const parts[] = {&table->names, &table->units, &table->files, &table->values,
                                  &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = span_from(cursor->bytes, cursor_unsigned(cursor, table->word_size));
    table->index = table->functions;
}

static bool read_header(struct pclntab *table, struct span bytes)
{
    struct cursor cursor = go_cursor(table, bytes, 0);
    if (!read_version(cursor_u32(&cursor), &table->version) || cursor_u16(&cursor))
        return false;
    table->quantum = cursor_u8(&cursor);
    if (cursor_u8(&cursor) != table->word_size || !table->quantum || table->quantum > 4)
        return false;
    const uint64_t count = cursor_unsigned(&cursor, table->word_size);
    table->function_count = (uint32_t)count;
    if (table->version == GO_1_2)
        read_first_layout(table, &cursor);
    else
        read_parts(table, &cursor);
    return !cursor.failed && count && count < UINT32_MAX && count < table->index.size / 8 &&
           table->names.size;
}

static struct span loaded_bytes(const struct elf_image *image, const struct elf_segment *segment)
{
    return segment->type == PT_LOAD ? span_slice(image->file, segment->offset, segment->file_size)
                                    : (struct span){0};
}

static uint64_t word_at(const struct pclntab *table, struct span words, uint64_t number)
{
    struct cursor cursor = go_cursor(table, words, number * table->word_size);
    return go_pointer(table, &cursor);
}

/* It begins with a pointer to the table, and one to its names; before 1.16, with a slice of the whole. */
static struct span search_module(const struct pclntab *table, uint64_t address)
{
    const struct elf_image *image = table->image;
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct span data = loaded_bytes(image, &image->segments[i]);
        struct cursor cursor = go_cursor(table, data, -image->segments[i].address % table->word_size);
        while (image->segments[i].flags & PF_W && cursor_left(&cursor)) {
            const size_t position = cursor.position;
            if (go_pointer(table, &cursor) != address)
                continue;
            const struct span module = span_from(data, position);
            const uint64_t second = word_at(table, module, 1);
            if (table->version == GO_1_2 ? second && second == word_at(table, module, 2)
                                         : elf_bytes_at(image, second).data == table->names.data)
                return module;
        }
    }
    return (struct span){0};
}

/* In a position-independent file, lld and Go's own linker may keep a pointer only in its relocation. */
static void read_relocations(struct pclntab *table)
{
    const struct elf_image *image = table->image;
    uint64_t address, size;
    if (!elf_dynamic_value(image, DT_RELA, &address) || !elf_dynamic_value(image, DT_RELASZ, &size))
        return;
    struct cursor cursor = go_cursor(table, span_slice(elf_bytes_at(image, address), 0, size), 0);
    while (cursor_left(&cursor)) {
        const uint64_t place = cursor_unsigned(&cursor, table->word_size);
        const bool has_symbol = cursor_unsigned(&cursor, table->word_size) >> (image->is_64_bit ? 32 : 8);
        const uint64_t addend = cursor_unsigned(&cursor, table->word_size);
        uint64_t offset;
        if (addend && !has_symbol && elf_address_to_offset(image, place, &offset))
            table_put(&table->relocated, offset, addend);
    }
}

static struct span find_module(struct pclntab *table, uint64_t address)
{
    const struct span module = search_module(table, address);
    if (module.size || table->relocated.count)
        return module;
    read_relocations(table);
    return table->relocated.count ? search_module(table, address) : module;
}

/* `slice` may be that of the sections: each has its first and last offset, and its address. */
static bool read_text_sections(struct pclntab *table, struct span slice, uint64_t text)
{
    const struct span sections = elf_bytes_at(table->image, word_at(table, slice, 0));
    const uint64_t count = word_at(table, slice, 1);
    if (!count || count > MAX_TEXT_SECTIONS || count != word_at(table, slice, 2) ||
        word_at(table, sections, 2) != text)
        return false;
    for (uint64_t i = 0; i < count; i++)
        array_push(&table->text, (struct go_text_section){word_at(table, sections, 3 * i),
                                                          word_at(table, sections, 3 * i + 2)});
    return true;
}

static void read_module(struct pclntab *table, struct span module)
{
    const size_t data = table->version >= GO_1_20 ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18;
    const uint64_t text = word_at(table, module, MODULE_TEXT);
    table->function_data = word_at(table, module, data);
    /* Go 1.26 has put a word in between. */
    if (!read_text_sections(table, span_from(module, (data + 1) * table->word_size), text) &&
        !read_text_sections(table, span_from(module, (data + 2) * table->word_size), text))
        array_push(&table->text, (struct go_text_section){0, text});
}

/* After its header has been read. A program may hold other tables as data; only its own has a module. */
static bool adopt(struct pclntab *table, uint64_t address)
{
    const struct span module = find_module(table, address);
    if (module.size && table->version >= GO_1_18)
        read_module(table, module);
    return module.size;
}

static bool search_table(struct pclntab *table)
{
    const struct elf_image *image = table->image;
    int candidates = 0;
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct elf_segment *segment = &image->segments[i];
        const struct span data = loaded_bytes(image, segment);
        for (uint64_t at = -segment->address % table->word_size; at + HEADER_SIZE < data.size;
             at += table->word_size) {
            if (data.data[at + 1] != 0xff || !read_header(table, span_from(data, at)))
                continue;
            if (adopt(table, segment->address + at))
                return true;
            if (++candidates == MAX_CANDIDATES)
                return false;
        }
    }
    return false;
}

/* Searching every large file would be slow. Each linker keeps the section .noptrdata, but llvm-strip garbles
 * the names of the sections of Go 1.19 and older; their first note is Go's build ID. */
static bool may_hold_go(const struct elf_image *image)
{
    const struct elf_segment *notes = elf_find_segment(image, PT_NOTE);
    return !image->section_count || elf_find_section(image, ".noptrdata") ||
           (notes && span_equals(span_slice(image->file, notes->offset + sizeof(Elf32_Nhdr), sizeof "Go"),
                                 (struct span){(const uint8_t *)"Go", sizeof "Go"}));
}

bool pclntab_init(struct pclntab *table, const struct elf_image *image)
{
    *table = (struct pclntab){.image = image, .word_size = image && image->is_64_bit ? 8 : 4};
    if (!image || !may_hold_go(image))
        return false;
    /* An external linker may merge it into .data.rel.ro. */
    const struct elf_section *section = elf_find_section(image, ".gopclntab");
    if (!section)
        section = elf_find_section(image, ".data.rel.ro.gopclntab");
    if ((section && read_header(table, elf_bytes_at(image, section->address)) &&
         adopt(table, section->address)) ||
        search_table(table))
        return true;
    pclntab_deinit(table);
    return false;
}

void pclntab_deinit(struct pclntab *table)
{
    array_deinit(&table->text);
    table_deinit(&table->relocated);
}
