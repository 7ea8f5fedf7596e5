#include "symbol/folding.h"

#include "symbol/dwarf/function_name.h"

void folding_deinit(struct folding *folding)
{
    array_for_each (fold, &folding->folds) {
        folded_function_deinit(&(*fold)->function);
        free(*fold);
    }
    array_deinit(&folding->folds);
    table_deinit(&folding->by_entry);
}

/* GNU ld cannot fold; gold, lld and mold can, and sign their work. */
static bool has_folding_linker(const struct elf_image *image)
{
    if (!image)
        return false;
    const struct span comment = elf_section_bytes(image, elf_find_section(image, ".comment"));
    return elf_find_section(image, ".note.gnu.gold-version") ||
           (comment.size &&
            (memmem(comment.data, comment.size, "LLD", 3) || memmem(comment.data, comment.size, "mold", 4)));
}

bool folding_is_possible(struct folding *folding, struct elf_names *symbols, uint64_t address)
{
    const enum aliasing aliasing = symbol_table_aliasing(elf_names_fullest(symbols), address);
    if (aliasing != ALIASING_UNEQUAL)
        return aliasing == ALIASING_PEERS;
    if (!folding->has_asked_linker)
        folding->linker_folds = has_folding_linker(binary_code(symbols->binary)) ||
                                has_folding_linker(binary_debug_file(symbols->binary));
    folding->has_asked_linker = true;
    return folding->linker_folds;
}

/* Takes over `function`. The hot and the cold part of one have a symbol each. */
static const struct fold *keep(struct folding *folding, struct folded_function *function,
                               const struct named_address *symbol)
{
    const uint64_t key = hash_combine(hash_u64((uintptr_t)function->die.addr), symbol->start);
    struct fold *fold = table_get_pointer(&folding->by_entry, key);
    if (fold && fold->function.die.addr == function->die.addr && fold->symbol.start == symbol->start) {
        folded_function_deinit(function);
        return fold;
    }
    fold = allocate(1, sizeof *fold);
    *fold = (struct fold){*function, *symbol};
    array_push(&folding->folds, fold);
    table_put_pointer(&folding->by_entry, key, fold);
    return fold;
}

/* A C library defines __read or __libc_read, and makes read its alias. */
static bool is_inner_name(const char *name, struct span alias)
{
    const size_t size = strlen(name);
    return name[0] == '_' && size > alias.size && name[size - alias.size - 1] == '_' &&
           memcmp(name + size - alias.size, alias.data, alias.size) == 0;
}

const struct fold *folding_choose(struct folding *folding, struct elf_names *symbols, struct units *units,
                                  uint64_t address, const struct named_address *symbol)
{
    struct folded_function function;
    if (!folded_function_find(units, address, NULL, &function))
        return NULL;
    const char *name = function_symbol_name(&function.die);
    struct named_address own;
    const bool has_own = !is_inner_name(name, symbol->name) &&
                         symbol_table_find_alias(elf_names_fullest(symbols), address, name, &own);
    return keep(folding, &function, has_own ? &own : symbol);
}

const struct fold *folding_find(struct folding *folding, struct elf_names *symbols, struct units *units,
                                uint64_t address, Dwarf_Die *callee)
{
    const char *name = function_symbol_name(callee);
    struct named_address symbol;
    struct folded_function function, kept;
    if (!symbol_table_find_alias(elf_names_fullest(symbols), address, name, &symbol))
        return NULL;
    const bool is_described = folded_function_find(units, address, name, &function) ||
                              (folded_function_find(units, address, NULL, &kept) &&
                               folded_function_match(&kept, callee, &function));
    return is_described ? keep(folding, &function, &symbol) : NULL;
}
