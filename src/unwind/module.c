#include "unwind/module.h"

#include "base/sorted.h"
#include "elf/symbols.h"
#include "unwind/architecture.h"

enum {
    MAX_NESTED_FUNCTIONS = 8, /* assembly has entry points inside other functions */
};

void module_deinit(struct module *module)
{
    for (size_t i = 0; i < MAX_TABLE_FORMATS; i++)
        if (module->tables[i].index)
            module->tables[i].destroy(module->tables[i].index);
    array_deinit(&module->functions);
}

const struct elf_image *module_headers(struct module *module)
{
    const struct elf_image *code = module_code(module);
    return code ? code : module_debug_file(module);
}

bool module_offset_to_address(struct module *module, uint64_t offset, uint64_t *address)
{
    const struct elf_image *image = module_headers(module);
    return image && elf_offset_to_address(image, offset, address);
}

static bool add_functions(struct module *module, const struct elf_image *image, uint32_t table)
{
    const struct architecture *architecture = architecture_of_image(image);
    const struct elf_symbols symbols = elf_symbols_of(image, table);
    for (size_t i = 0; architecture && i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (!elf_symbol_is_function(&symbol) || !symbol.size)
            continue;
        const uint8_t isa_bit = (uint8_t)(symbol.value & architecture->isa_bit);
        const uint64_t start = symbol.value - isa_bit;
        array_push(&module->functions, (struct function_extent){start, start + symbol.size, isa_bit});
    }
    return symbols.count > 0;
}

static void index_functions(struct module *module)
{
    const struct elf_image *code = module_code(module);
    if (!add_functions(module, code, SHT_SYMTAB) &&
        !add_functions(module, module_debug_file(module), SHT_SYMTAB) && code) {
        add_functions(module, code, SHT_DYNSYM);
        add_functions(module, elf_mini_debug_info(code), SHT_SYMTAB);
    }
    sort_by_key(module->functions.items, module->functions.count, sizeof *module->functions.items);
}

bool module_find_function(struct module *module, uint64_t address, struct function_extent *extent)
{
    if (once_begin(&module->functions_once)) {
        index_functions(module);
        once_end(&module->functions_once);
    }
    const struct function_extent *functions = module->functions.items;
    const size_t count = count_up_to_key(functions, module->functions.count, sizeof *functions, address);
    for (size_t back = 1; back <= MIN(count, MAX_NESTED_FUNCTIONS); back++) {
        if (address < functions[count - back].end) {
            *extent = functions[count - back];
            return true;
        }
    }
    return false;
}
