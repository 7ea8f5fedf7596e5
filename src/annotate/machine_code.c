#include "annotate/machine_code.h"

#include "annotate/arm_regions.h"
#include "base/sorted.h"
#include "elf/symbols.h"
#include "jit/jit.h"
#include "symbol/kernel_symbols.h"
#include "symbol/label_extent.h"

enum {
    MAX_PART_SIZE = 4 << 20,
    PLT_ENTRY_SIZE = 16,
    ANY_SECTION = -1,
};

/* What symbol tables say about the code at `start`. */
struct survey {
    uint64_t start;
    int section;
    uint64_t size, room; /* the first is zero if no symbol has one */
    bool has_symbol, is_thumb;
    struct region first; /* the last mapping symbol at or before the start */
    bool has_first;
    ARRAY(struct region) later;
};

/* The ARM, AArch64 and RISC-V ABIs mark code and data with symbols such as "$t" and "$d.1". */
static bool is_mapping_symbol(const struct elf_symbols *symbols, const struct elf_symbol *symbol,
                              enum region_kind *kind)
{
    const char *name = symbol->type == STT_NOTYPE ? elf_symbol_name(symbols, symbol->name) : "";
    if (name[0] != '$' || !name[1] || !strchr("atdx", name[1]) ||
        (name[2] && name[2] != '.' && name[1] != 'x'))
        return false;
    *kind = name[1] == 't' ? REGION_THUMB : name[1] == 'd' ? REGION_DATA : REGION_CODE;
    return true;
}

static void survey_symbol(struct survey *survey, const struct elf_symbols *symbols, struct elf_symbol symbol)
{
    struct region region = {.address = symbol.value};
    if (is_mapping_symbol(symbols, &symbol, &region.kind)) {
        if (region.address > survey->start && region.address - survey->start < MAX_PART_SIZE) {
            array_push(&survey->later, region);
        } else if (region.address <= survey->start && region.address >= survey->first.address &&
                   (region.kind != REGION_DATA || region.address > survey->first.address)) {
            survey->first = region;
            survey->has_first = true;
        }
    } else if (elf_symbol_is_function(&symbol)) {
        const bool is_thumb = symbols->image->machine == EM_ARM && symbol.value & 1;
        const uint64_t address = symbol.value - is_thumb;
        if (address > survey->start)
            survey->room = MIN(survey->room, address - survey->start);
        if (address == survey->start) {
            survey->size = MAX(survey->size, symbol.size);
            survey->has_symbol = true;
            survey->is_thumb = is_thumb;
        }
    }
}

static bool survey_table(struct survey *survey, const struct elf_image *image, uint32_t type)
{
    const struct elf_symbols symbols = elf_symbols_of(image, type);
    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (survey->section == ANY_SECTION || survey->section == symbol.section)
            survey_symbol(survey, &symbols, symbol);
    }
    return symbols.count;
}

static void survey_binary(struct survey *survey, struct binary *binary)
{
    const struct elf_image *image = binary_code(binary);
    if (survey_table(survey, image, SHT_SYMTAB) ||
        survey_table(survey, binary_debug_file(binary), SHT_SYMTAB))
        return;
    survey_table(survey, image, SHT_DYNSYM);
    survey_table(survey, elf_mini_debug_info(image), SHT_SYMTAB);
}

/* Following the branches misses the cases of a computed jump, which samples may show. */
static uint64_t find_size(const struct survey *survey, const struct part_query *query)
{
    if (survey->size)
        return survey->size;
    const uint64_t room = query->is_plt_entry ? PLT_ENTRY_SIZE : survey->room;
    const uint64_t size = label_extent(module_of(query->binary), survey->start + survey->is_thumb, room);
    const uint64_t sampled = query->last_sampled - query->start;
    if (sampled < size)
        return size;
    return MAX(sampled + 1, MIN(room, (sampled + 2 * PLT_ENTRY_SIZE) / 4 * 4));
}

static void lay_out_regions(struct machine_code *code, struct survey *survey, struct binary *binary)
{
    if (code->machine == EM_ARM && (!survey->has_first || survey->first.kind == REGION_DATA)) {
        const enum arm_state state = !survey->has_symbol ? STATE_UNKNOWN
                                     : survey->is_thumb  ? STATE_THUMB
                                                         : STATE_ARM;
        arm_find_regions(code, binary ? module_of(binary) : NULL, state);
        return;
    }
    const bool is_thumb = survey->has_symbol ? survey->is_thumb : survey->first.kind == REGION_THUMB;
    array_push(&code->regions, (struct region){code->address, is_thumb ? REGION_THUMB : REGION_CODE});
    sort_by_key(survey->later.items, survey->later.count, sizeof *survey->later.items);
    array_for_each (region, &survey->later)
        if (region->address - code->address < code->bytes.size)
            array_push(&code->regions, *region);
}

static const char *init_generated(struct machine_code *code, const struct part_query *query)
{
    struct jit_function function;
    code->address = jit_address_of(query->binary->jit, query->start);
    if (!jit_find_function(query->binary->jit, query->start, &function) || !function.code.size)
        return "only a jitdump holds generated code, and none has this function";
    code->address = function.address;
    while (code->machine < EM_NUM && arch_from_elf_machine(code->machine) != query->arch)
        code->machine++;
    if (query->arch == ARCH_UNKNOWN)
        return "the recording's architecture is not known; --arch gives it";
    code->is_64_bit = code->machine != EM_ARM && code->machine != EM_386;
    code->bytes = span_slice(function.code, 0, MIN(function.code.size, (size_t)MAX_PART_SIZE));
    lay_out_regions(code, &(struct survey){0}, NULL);
    return NULL;
}

static const char *why_no_file(struct binary *binary)
{
    switch (binary->recorded.kind) {
    case BINARY_KERNEL:
        return "the kernel's image was not found; --vmlinux gives it";
    case BINARY_FILE:
    case BINARY_MODULE:
    case BINARY_VDSO:
        return "its binary was not found; see 'unspool doctor'";
    default:
        return "its code is in no file";
    }
}

/* A segment goes on with tables and constants. */
static struct span code_at(const struct elf_image *image, uint64_t address)
{
    const struct span rest = elf_bytes_at(image, address);
    for (size_t i = 0; i < image->section_count; i++) {
        const struct elf_section *section = &image->sections[i];
        if (section->flags & SHF_EXECINSTR && address - section->address < section->size)
            return span_slice(rest, 0, MIN(rest.size, section->size - (address - section->address)));
    }
    return rest;
}

const char *machine_code_init(struct machine_code *code, const struct part_query *query)
{
    struct binary *binary = query->binary;
    *code = (struct machine_code){.offset = query->start, .address = query->start};
    if (binary->recorded.kind == BINARY_ANONYMOUS)
        return init_generated(code, query);
    const struct elf_image *image = binary_code(binary);
    struct span rest = {0};
    size_t section;
    code->is_unrelocated = image && image->type == ET_REL;
    if (code->is_unrelocated && find_module_section(image, &code->address, &section))
        rest = span_from(elf_section_bytes(image, &image->sections[section]), code->address);
    else if (!code->is_unrelocated && binary_offset_to_address(binary, query->start, &code->address) && image)
        rest = code_at(image, code->address);
    if (!rest.size)
        return why_no_file(binary);

    struct survey survey = {code->address, code->is_unrelocated ? (int)section : ANY_SECTION,
                            .room = MAX_PART_SIZE};
    survey_binary(&survey, binary);
    const uint64_t size = MIN(find_size(&survey, query), (uint64_t)MAX_PART_SIZE);
    code->bytes = span_slice(rest, 0, MIN(size, rest.size));
    code->machine = image->machine;
    code->is_64_bit = image->is_64_bit;
    code->attributes = elf_section_bytes(image, elf_find_section(image, ".riscv.attributes"));
    code->is_big_endian = image->file.data[EI_DATA] == ELFDATA2MSB;
    lay_out_regions(code, &survey, binary);
    array_deinit(&survey.later);
    return NULL;
}

void machine_code_deinit(struct machine_code *code)
{
    array_deinit(&code->regions);
}
