#include "symbol/object_files.h"

static void read_files(struct object_files *files, const struct elf_symbols *symbols)
{
    size_t file = 0;
    for (size_t i = 0; i < symbols->count; i++) {
        const struct elf_symbol symbol = elf_symbol_at(symbols, i);
        if (symbol.type == STT_FILE)
            file = i + 1;
        else if (file && symbol.binding == STB_LOCAL && elf_symbol_is_function(&symbol))
            table_put(&files->by_address, elf_symbol_start(symbols, &symbol), file);
    }
    files->is_read = true;
}

struct definition object_files_find(struct object_files *files, const struct elf_symbols *symbols,
                                    const char *name, uint64_t start)
{
    if (!files->is_read)
        read_files(files, symbols);
    const size_t file = (size_t)table_get(&files->by_address, start);
    const char *path = file ? elf_symbol_name(symbols, elf_symbol_at(symbols, file - 1).name) : "";
    /* Demangling gives a function's cold part and clones one name, so their addresses must not count. */
    const bool is_mangled = name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
    return (struct definition){.file = *path ? path : NULL, .serial = (uint32_t)(is_mangled ? file : start)};
}

void object_files_deinit(struct object_files *files)
{
    table_deinit(&files->by_address);
}
