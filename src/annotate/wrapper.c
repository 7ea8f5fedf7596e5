#include "annotate/wrapper.h"

#include <elf.h>

static const char strings[] = "\0.text\0.symtab\0.strtab\0$a\0$t\0$d\0$x\0.riscv.attributes\0" WRAPPER_LABEL;

enum {
    NAME_TEXT = 1,
    NAME_SYMTAB = 7,
    NAME_STRTAB = 15,
    NAME_ARM = 23,
    NAME_THUMB = 26,
    NAME_DATA = 29,
    NAME_CODE = 32,
    NAME_ATTRIBUTES = 35,
    NAME_LABEL = 53,
};

enum {
    SECTION_TEXT = 1,
    SECTION_STRTAB = 3,
    SECTION_ATTRIBUTES,
    SECTION_COUNT,
};

struct writer {
    struct buffer *file;
    const struct machine_code *code;
    size_t word_size;
};

static void put(const struct writer *writer, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_append_char(writer->file,
                           (char)(value >> 8 * (writer->code->is_big_endian ? size - 1 - i : i)));
}

static void put_symbol(const struct writer *writer, uint32_t name, uint64_t address)
{
    put(writer, name, 4);
    if (!writer->code->is_64_bit) {
        put(writer, address, 4);
        put(writer, 0, 4);
    }
    put(writer, 0, 2); /* local, and without a type */
    put(writer, name ? SECTION_TEXT : SHN_UNDEF, 2);
    if (writer->code->is_64_bit) {
        put(writer, address, 8);
        put(writer, 0, 8);
    }
}

static void put_section(const struct writer *writer, uint32_t name, const struct elf_section *section)
{
    put(writer, name, 4);
    put(writer, section->type, 4);
    const uint64_t words[] = {section->flags, section->address, section->offset, section->size};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        put(writer, words[i], writer->word_size);
    put(writer, section->link, 4);
    put(writer, section->info, 4);
    put(writer, 0, writer->word_size);
    put(writer, section->entry_size, writer->word_size);
}

static void put_header(const struct writer *writer, size_t size, size_t section_size)
{
    const struct machine_code *code = writer->code;
    const uint8_t identity[EI_NIDENT] = {ELFMAG0,
                                         ELFMAG1,
                                         ELFMAG2,
                                         ELFMAG3,
                                         code->is_64_bit ? ELFCLASS64 : ELFCLASS32,
                                         code->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB,
                                         EV_CURRENT};
    buffer_append(writer->file, identity, sizeof identity);
    put(writer, ET_EXEC, 2);
    put(writer, code->machine, 2);
    put(writer, EV_CURRENT, 4);
    buffer_fill(writer->file, 0, 2 * writer->word_size); /* no entry point, and no segments */
    put(writer, size, writer->word_size);
    put(writer, code->machine == EM_ARM ? EF_ARM_EABI_VER5 : code->machine == EM_RISCV ? EF_RISCV_RVC : 0, 4);
    const uint64_t halves[] = {size, 0, 0, section_size, SECTION_COUNT, SECTION_STRTAB};
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        put(writer, halves[i], 2);
}

void append_wrapper(struct buffer *file, const struct machine_code *code, const uint64_t *labels,
                    size_t label_count)
{
    const bool is_wide = code->is_64_bit;
    const struct writer writer = {file, code, is_wide ? 8 : 4};
    const bool has_mappings =
        code->machine == EM_ARM || code->machine == EM_AARCH64 || code->machine == EM_RISCV;
    const size_t mapping_count = has_mappings ? code->regions.count : 0,
                 symbol_count = 2 + mapping_count + label_count,
                 header_size = is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr),
                 section_size = is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr),
                 symbol_size = is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    const struct elf_section symtab = {.type = SHT_SYMTAB,
                                       .link = SECTION_STRTAB,
                                       .info = (uint32_t)symbol_count,
                                       .offset = header_size + SECTION_COUNT * section_size,
                                       .size = symbol_count * symbol_size,
                                       .entry_size = symbol_size};
    const struct elf_section strtab = {
        .type = SHT_STRTAB, .offset = symtab.offset + symtab.size, .size = sizeof strings};
    const struct elf_section text = {.type = SHT_PROGBITS,
                                     .flags = SHF_ALLOC | SHF_EXECINSTR,
                                     .address = code->address,
                                     .offset = strtab.offset + strtab.size,
                                     .size = code->bytes.size};
    const struct elf_section attributes = {
        .type = SHT_RISCV_ATTRIBUTES, .offset = text.offset + text.size, .size = code->attributes.size};
    put_header(&writer, header_size, section_size);
    put_section(&writer, 0, &(struct elf_section){0});
    put_section(&writer, NAME_TEXT, &text);
    put_section(&writer, NAME_SYMTAB, &symtab);
    put_section(&writer, NAME_STRTAB, &strtab);
    put_section(&writer, attributes.size ? NAME_ATTRIBUTES : 0,
                attributes.size ? &attributes : &(struct elf_section){0});

    put_symbol(&writer, 0, 0);
    put_symbol(&writer, NAME_LABEL, code->address);
    const uint32_t names[] = {[REGION_CODE] = code->machine == EM_ARM ? NAME_ARM : NAME_CODE,
                              [REGION_THUMB] = NAME_THUMB,
                              [REGION_DATA] = NAME_DATA};
    for (size_t i = 0; i < mapping_count; i++)
        put_symbol(&writer, names[code->regions.items[i].kind], code->regions.items[i].address);
    for (size_t i = 0; i < label_count; i++)
        put_symbol(&writer, NAME_LABEL, labels[i]);
    buffer_append(file, strings, sizeof strings);
    buffer_append(file, code->bytes.data, code->bytes.size);
    buffer_append(file, code->attributes.data, code->attributes.size);
}
