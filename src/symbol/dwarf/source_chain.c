#include "symbol/dwarf/source_chain.h"

#include "symbol/dwarf/attribute.h"
#include "symbol/dwarf/folded_function.h"
#include "symbol/dwarf/function_name.h"

#include <dwarf.h>

struct source_chains {
    const struct symbol_options *options;
    struct interner *strings;
    struct units *units;
    struct table functions; /* from the place of an entry to its named frame */
    struct arena frames;
    struct buffer scratch;
};

struct source_chains *source_chains_create(struct binary *binary, const struct symbol_options *options,
                                           struct interner *strings, struct warnings *warnings)
{
    struct units *units = units_create(binary, warnings);
    if (!units)
        return NULL;
    struct source_chains *chains = allocate(1, sizeof *chains);
    *chains = (struct source_chains){.options = options, .strings = strings, .units = units};
    return chains;
}

void source_chains_destroy(struct source_chains *chains)
{
    if (!chains)
        return;
    units_destroy(chains->units);
    table_deinit(&chains->functions);
    arena_deinit(&chains->frames);
    buffer_deinit(&chains->scratch);
    free(chains);
}

struct units *source_chains_units(const struct source_chains *chains)
{
    return chains->units;
}

static struct source_frame name_function(struct source_chains *chains, Dwarf_Die *die)
{
    struct source_frame frame = {.linkage_name = function_linkage_name(die)};
    if (chains->options->definitions)
        frame.definition = function_definition(chains->units, die, chains->strings);
    if (frame.linkage_name && !chains->options->demangle) {
        frame.function = frame.linkage_name;
        return frame;
    }
    chains->scratch.size = 0;
    function_append_name(chains->units, die, &chains->scratch);
    if (chains->scratch.size)
        frame.function = intern_string(chains->strings, buffer_string(&chains->scratch));
    if (!frame.linkage_name)
        frame.linkage_name = frame.function;
    return frame;
}

/* All calls of one function share its name. */
static struct source_frame named_frame(struct source_chains *chains, Dwarf_Die *die)
{
    Dwarf_Die function;
    if (dwarf_tag(die) != DW_TAG_inlined_subroutine ||
        !reference_attribute(die, DW_AT_abstract_origin, &function))
        function = *die;
    const struct source_frame *known = table_get_pointer(&chains->functions, (uintptr_t)function.addr);
    if (known)
        return *known;
    const struct source_frame frame = name_function(chains, &function);
    table_put_pointer(&chains->functions, (uintptr_t)function.addr,
                      arena_copy(&chains->frames, &frame, sizeof frame));
    return frame;
}

struct source_line {
    const char *file;
    uint32_t line;
};

static void add_frame(struct source_chain *chain, struct source_frame frame, struct source_line where)
{
    frame.file = where.file;
    frame.line = where.file ? where.line : 0;
    array_push(&chain->frames, frame);
}

static struct source_line line_at(struct source_chains *chains, struct line_table *lines, uint64_t address,
                                  const struct folded_function *function)
{
    if (!lines)
        return (struct source_line){0};
    struct definition definition;
    if (function) {
        Dwarf_Die die = function->die;
        definition = function_definition(chains->units, &die, chains->strings);
    }
    uint32_t file, line;
    if (!line_table_find(lines, address, function ? &definition : NULL, &file, &line))
        return (struct source_line){0};
    return (struct source_line){line_table_path(lines, file, chains->strings), line};
}

static struct source_line call_site(struct source_chains *chains, struct line_table *lines, Dwarf_Die *call)
{
    if (!lines || !dwarf_hasattr(call, DW_AT_call_file))
        return (struct source_line){0};
    return (struct source_line){
        line_table_path(lines, number_attribute(call, DW_AT_call_file), chains->strings),
        (uint32_t)number_attribute(call, DW_AT_call_line)};
}

/* Of the part, hot or cold, that holds `address`. */
static uint64_t function_start(const struct scopes *scopes, const struct scope *function, uint64_t address)
{
    const struct indexed_range *range = range_index_first(&scopes->code, address);
    while (range && &scopes->entries.items[range->value] != function)
        range = range_index_next(&scopes->code, range, address);
    return range ? range->start : address;
}

void source_chains_find(struct source_chains *chains, uint64_t address, struct source_chain *chain)
{
    const struct folded_function *folded = chain->function;
    struct unit *unit = folded ? folded->unit : units_at_address(chains->units, address, NULL);
    if (!unit)
        return;
    struct line_table *lines = chains->options->lines ? unit_lines(chains->units, unit) : NULL;
    struct source_line where = line_at(chains, lines, address, folded);
    const bool needs_scopes = chains->options->inline_frames || chain->wants_function;
    const struct scopes *scopes = needs_scopes ? unit_scopes(chains->units, unit) : NULL;
    const struct scope *scope =
        scopes ? scopes_at_address(scopes, address, folded ? folded->scope : NULL) : NULL;
    for (; scope && scope->tag == DW_TAG_inlined_subroutine; scope = scope_parent(scopes, scope)) {
        if (!chains->options->inline_frames)
            continue;
        Dwarf_Die call = folded_function_entry(folded, scope_die(scopes, scope));
        add_frame(chain, named_frame(chains, &call), where);
        where = call_site(chains, lines, &call);
    }
    struct source_frame outer = {0};
    if (scope && scope->tag == DW_TAG_subprogram) {
        Dwarf_Die function = folded_function_entry(folded, scope_die(scopes, scope));
        if (chain->wants_function) {
            outer = named_frame(chains, &function);
            chain->function_start = function_start(scopes, scope, address);
        } else if (chains->options->definitions) {
            outer.definition = function_definition(chains->units, &function, chains->strings);
        }
    }
    add_frame(chain, outer, where);
}
