#include "symbol/kernel_symbols.h"

#include "base/file.h"
#include "locate/kallsyms_file.h"
#include "symbol/kernel_list.h"
#include "symbol/symbol_table.h"

enum {
    MAX_FUNCTION_SIZE = 1 << 20,
    MAX_LOADED_FUNCTION_SIZE = 64 << 10, /* of a BPF program or a trampoline, whose neighbours come and go */
};

struct rebased_list {
    struct kernel_list list;
    struct kallsyms_file file;
};

struct kernel_symbols {
    struct binary_set *binaries;
    struct warnings *warnings;
    struct kernel_list embedded;
    size_t embedded_pieces;
    ARRAY(struct rebased_list) lists;
    bool has_all_lists;
    struct symbol_table vmlinux;
    struct interner names;
    struct buffer module_name;
};

/* What is asked: an offset of the kernel, or of the module of that name. */
struct query {
    struct binary *binary;
    struct span module;
    uint64_t offset;
};

struct answer {
    struct span name;
    uint64_t distance; /* from the function's start */
};

struct kernel_symbols *kernel_symbols_create(struct binary_set *binaries, struct warnings *warnings)
{
    struct kernel_symbols *symbols = allocate(1, sizeof *symbols);
    symbols->binaries = binaries;
    symbols->warnings = warnings;
    return symbols;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    kernel_list_deinit(&symbols->embedded);
    array_for_each (rebased, &symbols->lists)
        kernel_list_deinit(&rebased->list);
    array_deinit(&symbols->lists);
    symbol_table_deinit(&symbols->vmlinux);
    interner_deinit(&symbols->names);
    buffer_deinit(&symbols->module_name);
    free(symbols);
}

/* As kallsyms spells it, from "[snd_pcm]" or ".../snd-pcm.ko.xz". */
static struct span module_name(struct kernel_symbols *symbols, const struct binary *module)
{
    const char *name = path_name(module->recorded.path);
    name += name[0] == '[';
    const char *suffix = strstr(name, ".ko");
    symbols->module_name.size = 0;
    for (; *name && *name != ']' && name != suffix; name++)
        buffer_append_char(&symbols->module_name, (char)(*name == '-' ? '_' : *name));
    return buffer_span(&symbols->module_name);
}

/* The recorder embeds the symbols of the very addresses that it sampled, so the nearest is always right. */
static bool ask_embedded(struct kernel_symbols *symbols, const struct query *query, struct answer *answer)
{
    for (struct span piece;
         (piece = binary_set_embedded(symbols->binaries, EMBEDDED_KALLSYMS, symbols->embedded_pieces)).size;
         symbols->embedded_pieces++)
        kernel_list_add(&symbols->embedded, piece);
    const uint64_t address = query->offset + (query->module.size ? query->binary->recorded.load_address : 0);
    struct kernel_function function;
    if (!kernel_list_find(&symbols->embedded, address, &function) ||
        !span_equals(query->module, function.module))
        return false;
    *answer = (struct answer){function.name, address - function.start};
    return answer->distance < MAX_FUNCTION_SIZE;
}

static struct rebased_list *list_at(struct kernel_symbols *symbols, size_t index)
{
    if (index < symbols->lists.count)
        return &symbols->lists.items[index];
    struct binary *kernel = binary_set_kernel(symbols->binaries);
    struct kallsyms_file file;
    symbols->has_all_lists = symbols->has_all_lists || !kernel || !kallsyms_file_at(kernel, index, &file);
    if (symbols->has_all_lists)
        return NULL;
    struct rebased_list rebased = {.file = file};
    kernel_list_add(&rebased.list, file.text);
    array_push(&symbols->lists, rebased);
    return &symbols->lists.items[index];
}

static bool ask_list(struct kernel_symbols *symbols, struct rebased_list *rebased, const struct query *query,
                     struct answer *answer)
{
    uint64_t base = -rebased->file.slide;
    struct kernel_function function;
    if ((query->module.size && !kernel_list_module_start(&rebased->list, query->module, &base)) ||
        !kernel_list_find(&rebased->list, base + query->offset, &function))
        return false;
    /* A whole list ends in a mark or in data. */
    if (!function.module.size && function.start == rebased->list.last_own_address) {
        warnings_add(symbols->warnings, "%s ends before the kernel's code does: copy it again",
                     rebased->file.place);
        return false;
    }
    *answer = (struct answer){function.name, base + query->offset - function.start};
    if (span_equals(query->module, function.module))
        return answer->distance < MAX_FUNCTION_SIZE;
    /* Code that was loaded without a mapping of its own lies elsewhere after every boot. */
    return !query->module.size && !rebased->file.slide && answer->distance < MAX_LOADED_FUNCTION_SIZE;
}

static bool ask_lists(struct kernel_symbols *symbols, const struct query *query, struct answer *answer)
{
    struct rebased_list *rebased;
    for (size_t i = 0; (rebased = list_at(symbols, i)); i++)
        if (ask_list(symbols, rebased, query, answer))
            return true;
    return false;
}

static const struct elf_image *file_with_symbols(struct binary *binary)
{
    const struct elf_image *code = binary_code(binary);
    return elf_symbols_of(code, SHT_SYMTAB).count ? code : binary_debug_file(binary);
}

static bool ask_vmlinux(struct kernel_symbols *symbols, const struct query *query, struct answer *answer)
{
    struct binary *kernel = binary_set_kernel(symbols->binaries);
    uint64_t address;
    if (query->module.size || !binary_offset_to_address(kernel, query->offset, &address))
        return false;
    if (!symbols->vmlinux.image)
        symbol_table_init(&symbols->vmlinux, file_with_symbols(kernel));
    struct label found; /* as in kallsyms, it reaches to the next symbol: the kernel keeps them all */
    if (!symbol_table_find_sized(&symbols->vmlinux, address, &found.symbol) &&
        !symbol_table_find_label(&symbols->vmlinux, address, &found))
        return false;
    *answer = (struct answer){found.symbol.name, address - found.symbol.start};
    return true;
}

/* The kernel lays a module's lasting code sections end to end. On ARM it first enlarges the PLT, by an amount
 * that the file does not tell, so nothing after that can be placed. */
bool find_module_section(const struct elf_image *image, uint64_t *offset, size_t *index)
{
    uint64_t start = 0;
    for (*index = 0; *index < image->section_count; ++*index) {
        const struct elf_section *section = &image->sections[*index];
        if (~section->flags & (SHF_ALLOC | SHF_EXECINSTR) || strncmp(section->name, ".init", 5) == 0)
            continue;
        if (strcmp(section->name, ".plt") == 0 || strcmp(section->name, ".text.ftrace_trampoline") == 0)
            return false;
        start += -start & (MAX(section->alignment, 1) - 1);
        if (*offset - start < section->size) {
            *offset -= start;
            return true;
        }
        start += section->size;
    }
    return false;
}

/* Modules are small and few are sampled, so a scan will do. */
static bool ask_module_file(const struct query *query, struct answer *answer)
{
    const struct elf_image *image = query->module.size ? file_with_symbols(query->binary) : NULL;
    uint64_t offset = query->offset;
    size_t section;
    if (!image || image->type != ET_REL || !find_module_section(image, &offset, &section))
        return false;
    const struct elf_symbols symbols = elf_symbols_of(image, SHT_SYMTAB);
    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        const uint64_t start = elf_symbol_start(&symbols, &symbol);
        if (symbol.section == section && elf_symbol_is_function(&symbol) && offset - start < symbol.size) {
            *answer = (struct answer){span_of_string(elf_symbol_name(&symbols, symbol.name)), offset - start};
            return answer->name.size > 0;
        }
    }
    return false;
}

const char *kernel_symbols_find(struct kernel_symbols *symbols, struct binary *binary, uint64_t offset,
                                uint64_t *function_offset)
{
    struct query query = {.binary = binary, .offset = offset};
    if (binary->recorded.kind == BINARY_MODULE)
        query.module = module_name(symbols, binary);
    if (binary->recorded.kind == BINARY_MODULE ? !query.module.size : binary_is_guest_kernel(binary))
        return NULL;
    struct answer answer;
    if (!ask_embedded(symbols, &query, &answer) && !ask_lists(symbols, &query, &answer) &&
        !ask_vmlinux(symbols, &query, &answer) && !ask_module_file(&query, &answer))
        return NULL;
    *function_offset = offset - answer.distance;
    return interned_string(&symbols->names, intern(&symbols->names, answer.name.data, answer.name.size));
}
