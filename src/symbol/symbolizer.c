#include "symbol/symbolizer.h"

#include "base/intern.h"
#include "jit/jit.h"
#include "symbol/demangle.h"
#include "symbol/dwarf/source_chain.h"
#include "symbol/dwarf/units.h"
#include "symbol/elf_names.h"
#include "symbol/folding.h"
#include "symbol/go_chain.h"
#include "symbol/kernel_returns.h"
#include "symbol/kernel_symbols.h"
#include "symbol/object_files.h"

#include <inttypes.h>

struct binary_names {
    bool has_symbols, has_sought_dwarf;
    struct elf_names symbols;
    struct source_chains *dwarf;
    struct folding folding;
    bool has_sought_own_dwarf, has_own_dwarf; /* in the file with the code */
    struct object_files object_files;
};

struct symbolizer {
    struct symbol_options options;
    struct warnings *warnings;
    struct kernel_symbols *kernel;
    ARRAY(struct binary_names) binaries; /* by index */
    struct interner strings;
    struct table shown_names; /* from the pointer of a linkage name */
    struct arena results;
    struct buffer scratch;
    struct source_chain chain;
    bool has_used_dwarf; /* for the present answer */
};

struct symbolizer *symbolizer_create(const struct symbol_options *options, struct binary_set *binaries,
                                     struct warnings *warnings)
{
    struct symbolizer *symbolizer = allocate(1, sizeof *symbolizer);
    symbolizer->options = *options;
    symbolizer->warnings = warnings;
    symbolizer->kernel = kernel_symbols_create(binaries, warnings);
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    array_for_each (names, &symbolizer->binaries) {
        elf_names_deinit(&names->symbols);
        source_chains_destroy(names->dwarf);
        folding_deinit(&names->folding);
        object_files_deinit(&names->object_files);
    }
    array_deinit(&symbolizer->binaries);
    kernel_symbols_destroy(symbolizer->kernel);
    interner_deinit(&symbolizer->strings);
    table_deinit(&symbolizer->shown_names);
    arena_deinit(&symbolizer->results);
    buffer_deinit(&symbolizer->scratch);
    array_deinit(&symbolizer->chain.frames);
    free(symbolizer);
}

static struct binary_names *names_of(struct symbolizer *symbolizer, const struct binary *binary)
{
    array_extend(&symbolizer->binaries, (size_t)binary->module.index + 1);
    return &symbolizer->binaries.items[binary->module.index];
}

static struct elf_names *symbols_of(struct symbolizer *symbolizer, struct binary *binary)
{
    struct binary_names *names = names_of(symbolizer, binary);
    if (!names->has_symbols)
        elf_names_init(&names->symbols, binary);
    names->has_symbols = true;
    return &names->symbols;
}

static struct source_chains *dwarf_of(struct symbolizer *symbolizer, struct binary *binary)
{
    struct binary_names *names = names_of(symbolizer, binary);
    if (!names->has_sought_dwarf && !symbolizer->options.ignores_dwarf)
        names->dwarf =
            source_chains_create(binary, &symbolizer->options, &symbolizer->strings, symbolizer->warnings);
    names->has_sought_dwarf = true;
    symbolizer->has_used_dwarf |= names->dwarf != NULL;
    return names->dwarf;
}

static const char *keep(struct symbolizer *symbolizer, struct span text)
{
    return interned_string(&symbolizer->strings, intern(&symbolizer->strings, text.data, text.size));
}

static const char *keep_scratch(struct symbolizer *symbolizer)
{
    const char *text = keep(symbolizer, buffer_span(&symbolizer->scratch));
    symbolizer->scratch.size = 0;
    return text;
}

/* `linkage_name` must last. */
static struct source_frame named_frame(struct symbolizer *symbolizer, const char *linkage_name)
{
    struct source_frame frame = {.function = linkage_name, .linkage_name = linkage_name};
    if (!linkage_name || !symbolizer->options.demangle)
        return frame;
    frame.function = table_get_pointer(&symbolizer->shown_names, (uintptr_t)linkage_name);
    if (!frame.function) {
        frame.function =
            demangle(linkage_name, &symbolizer->scratch) ? keep_scratch(symbolizer) : linkage_name;
        table_put_pointer(&symbolizer->shown_names, (uintptr_t)linkage_name, frame.function);
    }
    return frame;
}

static const char *plt_name(struct symbolizer *symbolizer, const char *target)
{
    buffer_printf(&symbolizer->scratch, "%s@plt", target);
    return keep_scratch(symbolizer);
}

static struct source_frame elf_frame(struct symbolizer *symbolizer, const struct elf_name *name)
{
    const struct span text = name->symbol.name;
    if (!text.size) { /* as objdump and perf spell it */
        buffer_printf(&symbolizer->scratch, "*ABS*+0x%" PRIx64 "@plt", name->resolver);
        return named_frame(symbolizer, keep_scratch(symbolizer));
    }
    const bool is_terminated = !text.data[text.size];
    struct source_frame frame =
        named_frame(symbolizer, is_terminated ? (const char *)text.data : keep(symbolizer, text));
    if (name->is_plt_entry) {
        frame.function = plt_name(symbolizer, frame.function);
        frame.linkage_name = plt_name(symbolizer, frame.linkage_name);
    }
    return frame;
}

static struct source_frame generated_frame(struct symbolizer *symbolizer, struct jit *jit, uint64_t offset,
                                           uint64_t *function_offset)
{
    struct jit_function function;
    if (!jit_find_function(jit, offset, &function)) {
        const char *name = jit_find_late_name(jit, offset, function_offset);
        return named_frame(symbolizer, name ? keep(symbolizer, span_of_string(name)) : NULL);
    }
    *function_offset = function.offset;
    struct source_frame frame = named_frame(symbolizer, *function.name ? function.name : NULL);
    struct span file;
    uint32_t line;
    if (symbolizer->options.lines && jit_find_line(jit, offset, &file, &line)) {
        frame.file = keep(symbolizer, file);
        frame.line = line;
    }
    return frame;
}

static bool has_own_dwarf(struct binary_names *names, const struct elf_image *code)
{
    if (!names->has_sought_own_dwarf)
        names->has_own_dwarf = code && elf_find_section(code, ".debug_info");
    names->has_sought_own_dwarf = true;
    return names->has_own_dwarf;
}

/* Without inline frames and lines, no debug file is sought for this. */
static const struct fold *choose_fold(struct symbolizer *symbolizer, struct binary *binary, uint64_t address,
                                      const struct named_address *symbol)
{
    const bool has_dwarf = symbolizer->options.inline_frames || symbolizer->options.lines
                               ? dwarf_of(symbolizer, binary) != NULL
                               : has_own_dwarf(names_of(symbolizer, binary), binary_code(binary));
    struct binary_names *names = names_of(symbolizer, binary);
    if (!has_dwarf || !folding_is_possible(&names->folding, &names->symbols, address) ||
        !dwarf_of(symbolizer, binary))
        return NULL;
    return folding_choose(&names->folding, &names->symbols, source_chains_units(names->dwarf), address,
                          symbol);
}

static struct source_frame function_frame(struct symbolizer *symbolizer, struct binary *binary,
                                          uint64_t offset, uint64_t address, struct elf_name *name,
                                          struct symbol *symbol)
{
    if (!symbol->fold && !name->is_plt_entry)
        symbol->fold = choose_fold(symbolizer, binary, address, &name->symbol);
    if (symbol->fold)
        name->symbol = symbol->fold->symbol;
    symbol->function_offset = offset - (address - name->symbol.start);
    struct source_frame frame = elf_frame(symbolizer, name);
    struct binary_names *names = names_of(symbolizer, binary);
    if (symbolizer->options.definitions && !name->is_plt_entry && !is_unique_in_program(frame.linkage_name))
        frame.definition = object_files_find(&names->object_files,
                                             &elf_names_fullest(&names->symbols)->sources[SYMBOLS_STATIC],
                                             frame.linkage_name, name->symbol.start);
    return frame;
}

static struct source_frame kernel_frame(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset,
                                        uint64_t *function_offset)
{
    struct source_frame frame =
        named_frame(symbolizer, kernel_symbols_find(symbolizer->kernel, binary, offset, function_offset));
    frame.definition.serial = symbolizer->options.definitions ? (uint32_t)*function_offset : 0;
    return frame;
}

/* The function that holds `offset`, whatever was inlined into it. */
static struct source_frame outer_frame(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset,
                                       struct symbol *symbol)
{
    uint64_t *function_offset = &symbol->function_offset;
    const enum binary_kind kind = binary->recorded.kind;
    if (kind == BINARY_ANONYMOUS)
        return generated_frame(symbolizer, binary->jit, offset, function_offset);
    if (kind == BINARY_KSYMBOL)
        return named_frame(symbolizer, binary->recorded.path);
    if (kind == BINARY_KERNEL || kind == BINARY_MODULE)
        return kernel_frame(symbolizer, binary, offset, function_offset);
    uint64_t address;
    struct elf_name name;
    if (!binary_offset_to_address(binary, offset, &address) ||
        !elf_names_find(symbols_of(symbolizer, binary), address, &name))
        return (struct source_frame){0};
    return function_frame(symbolizer, binary, offset, address, &name, symbol);
}

/* Fills the chain from the DWARF or Go's table, if that is needed and knows `offset`. A symbol's name wins
 * over the DWARF's, so that a function has one name with and without inline frames. */
static bool find_chain(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset,
                       const struct source_frame *outer, struct symbol *symbol)
{
    struct source_chain *chain = &symbolizer->chain;
    chain->frames.count = 0;
    chain->wants_function = !outer->function;
    chain->function = symbol->fold ? &symbol->fold->function : NULL;
    const bool is_needed = symbolizer->options.inline_frames || symbolizer->options.lines || !outer->function;
    uint64_t address;
    if (!is_needed || binary->recorded.kind == BINARY_ANONYMOUS ||
        !binary_offset_to_address(binary, offset, &address))
        return false;
    if (dwarf_of(symbolizer, binary))
        source_chains_find(dwarf_of(symbolizer, binary), address, chain);
    if (!chain->frames.count && binary->recorded.kind == BINARY_FILE &&
        elf_names_pclntab(symbols_of(symbolizer, binary)))
        go_chain_find(elf_names_pclntab(symbols_of(symbolizer, binary)), &symbolizer->options, address,
                      chain);
    if (!chain->frames.count)
        return false;
    struct source_frame *last = &chain->frames.items[chain->frames.count - 1];
    if (last->function) {
        symbol->function_offset = offset - (address - chain->function_start);
    } else {
        last->function = outer->function;
        last->linkage_name = outer->linkage_name;
        if (!last->definition.line)
            last->definition = outer->definition;
    }
    return true;
}

static void describe(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset,
                     const struct fold *fold, struct symbol *symbol)
{
    *symbol = (struct symbol){.count = 1, .fold = fold};
    const struct source_frame outer = outer_frame(symbolizer, binary, offset, symbol);
    const struct source_frame *frames = &outer;
    if (find_chain(symbolizer, binary, offset, &outer, symbol)) {
        frames = symbolizer->chain.frames.items;
        symbol->count = symbolizer->chain.frames.count;
    }
    symbol->frames = arena_copy(&symbolizer->results, frames, symbol->count * sizeof *frames);
}

void symbolize(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset, struct symbol *symbol)
{
    symbolizer->has_used_dwarf = false;
    describe(symbolizer, binary, offset, NULL, symbol);
    uint64_t address;
    if (binary->recorded.kind == BINARY_FILE && !symbolizer->has_used_dwarf &&
        binary_offset_to_address(binary, offset, &address))
        symbol->alike =
            range_moved(elf_names_alike(symbols_of(symbolizer, binary), address), address, offset);
}

struct span symbolizer_source_md5(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset,
                                  const char *file)
{
    uint64_t address;
    if (!binary_offset_to_address(binary, offset, &address) || !dwarf_of(symbolizer, binary))
        return (struct span){0};
    struct units *units = source_chains_units(dwarf_of(symbolizer, binary));
    struct unit *unit = units_at_address(units, address, NULL);
    return unit ? line_table_md5(unit_lines(units, unit), file, &symbolizer->strings) : (struct span){0};
}

bool symbolize_callee(struct symbolizer *symbolizer, const struct named_caller *caller, struct binary *binary,
                      uint64_t offset, struct symbol *symbol)
{
    uint64_t return_address, address;
    Dwarf_Die callee;
    if (!binary_offset_to_address(caller->binary, caller->return_offset, &return_address) ||
        !binary_offset_to_address(binary, offset, &address) || !dwarf_of(symbolizer, caller->binary) ||
        !find_called_function(source_chains_units(dwarf_of(symbolizer, caller->binary)),
                              caller->fold ? &caller->fold->function : NULL, return_address, &callee))
        return false;
    struct binary_names *names = names_of(symbolizer, binary);
    const struct fold *fold =
        folding_find(&names->folding, &names->symbols, source_chains_units(names->dwarf), address, &callee);
    if (fold)
        describe(symbolizer, binary, offset, fold, symbol);
    return fold != NULL;
}

bool symbolizer_is_planted_return(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset)
{
    if (binary->recorded.kind != BINARY_KERNEL && binary->recorded.kind != BINARY_MODULE)
        return false;
    uint64_t start;
    const char *function = kernel_symbols_find(symbolizer->kernel, binary, offset, &start);
    return function && start == offset &&
           is_planted_return(function, kernel_symbols_find(symbolizer->kernel, binary, offset - 1, &start));
}
