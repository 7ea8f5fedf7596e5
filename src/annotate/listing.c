#include "annotate/annotator.h"
#include "base/sorted.h"
#include "unwind/unwinder.h"

#include <inttypes.h>

/* A sampled place in the function. */
struct spot {
    uint64_t offset, part; /* the second is where its part starts */
    bool is_start;         /* of an instruction, for certain: it was a sample's own address */
    bool has_part;
    uint32_t instruction;
};

struct builder {
    struct listing *listing;
    struct annotator *annotator;
    struct binary *binary;
    ARRAY(struct spot) spots;  /* by part, and then by offset */
    struct table by_offset;    /* the index of a spot, plus one */
    ARRAY(uint64_t) offsets;   /* of the instructions */
    struct table counted_rows; /* by the address of an instruction's or a line's total: the row that it has */
};

struct annotator *annotator_create(const struct tally *tally, const struct annotate_options *options,
                                   struct warnings *warnings, struct error *error)
{
    const struct resolver *resolver = store_resolver(tally->store);
    if (!resolver) {
        fail(error, "source and instructions can be shown for only one recording at a time");
        return NULL;
    }
    struct annotator *annotator = allocate(1, sizeof *annotator);
    const struct symbol_options naming = {
        .inline_frames = true, .lines = true, .demangle = !options->keeps_mangled, .definitions = true};
    *annotator = (struct annotator){
        tally, options, .symbolizer = symbolizer_create(&naming, resolver_binaries(resolver), warnings)};
    sampled_functions_init(&annotator->functions, tally);
    return annotator;
}

void annotator_destroy(struct annotator *annotator)
{
    if (!annotator)
        return;
    sampled_functions_deinit(&annotator->functions);
    symbolizer_destroy(annotator->symbolizer);
    free(annotator);
}

const struct sampled_functions *annotator_functions(const struct annotator *annotator)
{
    return &annotator->functions;
}

static bool is_own(const struct builder *builder, const struct named_place *place)
{
    return function_of_place(&builder->annotator->functions, place) == builder->listing->function;
}

static void add_spot(struct builder *builder, const struct named_place *place, bool is_start)
{
    if (!builder->spots.items || !table_get(&builder->by_offset, place->offset)) {
        struct spot spot = {place->offset, place->function_offset, .has_part = true};
        if (!builder->listing->function->frame->has_name) {
            spot.part = place->offset;
            spot.has_part = unwind_function_start(module_of(builder->binary), place->offset, &spot.part);
        }
        array_push(&builder->spots, spot);
        table_put(&builder->by_offset, place->offset, builder->spots.count);
    }
    builder->spots.items[table_get(&builder->by_offset, place->offset) - 1].is_start |= is_start;
}

static int compare_spots(const void *a, const void *b)
{
    const struct spot *first = a, *second = b;
    return first->part != second->part ? COMPARE(first->part, second->part)
                                       : COMPARE(first->offset, second->offset);
}

static void find_spots(struct builder *builder)
{
    const struct tally *tally = builder->annotator->tally;
    array_for_each (row, &tally->rows) {
        const struct named_stack stack = store_stack(tally->store, row->stack);
        for (uint32_t i = 0; i < stack.depth; i++)
            if (is_own(builder, stack.places[i]))
                add_spot(builder, stack.places[i], i == 0);
    }
    array_sort(&builder->spots, compare_spots);
    for (size_t i = 0; i < builder->spots.count; i++)
        table_put(&builder->by_offset, builder->spots.items[i].offset, i + 1);
}

static struct listed_instruction *add_instruction(struct builder *builder, const struct machine_code *code,
                                                  uint64_t address)
{
    const uint64_t offset = code->offset + (address - code->address);
    struct symbol symbol;
    symbolize(builder->annotator->symbolizer, builder->binary, offset, &symbol);
    array_push(&builder->offsets, offset);
    array_push(&builder->listing->instructions,
               (struct listed_instruction){address, .frames = symbol.frames, .frame_count = symbol.count});
    return &builder->listing->instructions.items[builder->listing->instructions.count - 1];
}

/* Puts the name of the function that an instruction refers to after its address. */
static const char *name_target(struct builder *builder, const struct machine_code *code,
                               const struct disassembled *instruction)
{
    uint64_t offset;
    struct symbol symbol;
    if (code->is_unrelocated || !binary_address_to_offset(builder->binary, instruction->target, &offset))
        return instruction->text;
    symbolize(builder->annotator->symbolizer, builder->binary, offset, &symbol);
    const char *name = symbol.frames[symbol.count - 1].function;
    if (!name)
        return instruction->text;
    struct buffer text = {0};
    buffer_printf(&text, "%.*s <%s", (int)instruction->target_end, instruction->text, name);
    if (offset != symbol.function_offset)
        buffer_printf(&text, "+0x%" PRIx64, offset - symbol.function_offset);
    buffer_printf(&text, ">%s", instruction->text + instruction->target_end);
    const char *named = arena_copy(&builder->listing->strings, text.data, text.size);
    buffer_deinit(&text);
    return named;
}

static bool add_disassembly(struct builder *builder, const struct machine_code *code, struct spot *spots,
                            size_t count, struct error *error)
{
    ARRAY(uint64_t) starts = {0};
    for (size_t i = 0; i < count; i++)
        if (spots[i].is_start)
            array_push(&starts, code->address + (spots[i].offset - code->offset));
    struct disassembly disassembly = {0};
    const bool ok = disassemble(&builder->annotator->options->disassembler, code, starts.items, starts.count,
                                &builder->listing->strings, &disassembly, error);
    array_for_each (found, &disassembly.instructions) {
        struct listed_instruction *instruction = add_instruction(builder, code, found->address);
        instruction->target = found->target;
        instruction->has_target = found->target_end && found->target - code->address < code->bytes.size;
        instruction->text =
            found->target_end && !instruction->has_target ? name_target(builder, code, found) : found->text;
    }
    array_deinit(&disassembly.instructions);
    array_deinit(&starts);
    return ok;
}

/* A spot that no instruction of the disassembly holds gets one of its own. */
static bool add_part(struct builder *builder, struct spot *spots, size_t count, struct error *error)
{
    struct listing *listing = builder->listing;
    const char *name = listing->function->name;
    const struct part_query query = {builder->binary, builder->annotator->tally->summary.arch, spots[0].part,
                                     spots[count - 1].offset, strstr(name, "@plt") != NULL};
    struct machine_code code;
    const char *lack = machine_code_init(&code, &query);
    if (!lack && !spots[0].has_part && !spots[0].is_start)
        lack = "nothing tells where the function starts";
    const bool wants_text = !builder->annotator->options->without_instructions;
    if (lack && wants_text)
        listing->why_no_text = lack;
    const size_t first = listing->instructions.count;
    const bool ok = lack || !wants_text || add_disassembly(builder, &code, spots, count, error);
    const size_t listed = listing->instructions.count - first;
    for (struct spot *spot = spots; ok && spot < spots + count; spot++) {
        const uint64_t distance = spot->offset - code.offset;
        const size_t before =
            listed && distance < code.bytes.size
                ? count_up_to_key(builder->offsets.items + first, listed, sizeof(uint64_t), spot->offset)
                : 0;
        if (!before)
            add_instruction(builder, &code, code.address + distance);
        spot->instruction = (uint32_t)(before ? first + before : listing->instructions.count) - 1;
    }
    if (ok)
        listing->instructions.items[first].starts_part = true;
    machine_code_deinit(&code);
    return ok;
}

/* So that recursion counts once. */
static bool add_once(struct builder *builder, uint64_t *total, const struct row *row)
{
    if (table_get_pointer(&builder->counted_rows, (uintptr_t)total) == row)
        return false;
    table_put_pointer(&builder->counted_rows, (uintptr_t)total, row);
    *total = add_weights(*total, row->weight);
    return true;
}

static void add_callee(const struct builder *builder, struct listed_instruction *instruction,
                       const struct named_place *place, uint64_t weight)
{
    const struct sampled_function *function = function_of_place(&builder->annotator->functions, place);
    const char *name =
        function
            ? function->name
            : names_frame(store_names(builder->annotator->tally->store), place->frames.items[0])->function;
    size_t i = 0;
    while (i < instruction->callees.count && instruction->callees.items[i].function != name)
        i++;
    array_extend(&instruction->callees, i + 1);
    instruction->callees.items[i] =
        (struct listed_callee){name, add_weights(instruction->callees.items[i].weight, weight)};
}

static void weigh_row(struct builder *builder, const struct row *row)
{
    const struct named_stack stack = store_stack(builder->annotator->tally->store, row->stack);
    for (uint32_t i = 0; i < stack.depth; i++) {
        if (!is_own(builder, stack.places[i]))
            continue;
        const struct spot *spot =
            &builder->spots.items[table_get(&builder->by_offset, stack.places[i]->offset) - 1];
        struct listed_instruction *instruction = &builder->listing->instructions.items[spot->instruction];
        if (!add_once(builder, &instruction->total, row))
            continue;
        if (i) {
            add_callee(builder, instruction, stack.places[i - 1], row->weight);
        } else {
            instruction->self = add_weights(instruction->self, row->weight);
            instruction->samples += row->samples;
        }
        for (size_t j = 0; j < instruction->frame_count; j++) {
            struct listed_line *line = find_listed_line(builder->listing, &instruction->frames[j]);
            if (line)
                add_once(builder, &line->total, row);
            if (line && !i && !j)
                line->self = add_weights(line->self, row->weight);
        }
    }
}

static int compare_callees(const void *a, const void *b)
{
    const struct listed_callee *first = a, *second = b;
    return first->weight != second->weight ? COMPARE(second->weight, first->weight)
                                           : strcmp(first->function, second->function);
}

bool listing_init(struct listing *listing, struct annotator *annotator,
                  const struct sampled_function *function, struct error *error)
{
    *listing = (struct listing){.function = function};
    struct builder builder = {listing, annotator, .binary = function->frame->binary->open};
    find_spots(&builder);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < builder.spots.count; first = end) {
        while (end < builder.spots.count && builder.spots.items[end].part == builder.spots.items[first].part)
            end++;
        ok = add_part(&builder, &builder.spots.items[first], end - first, error);
    }
    if (ok && builder.spots.items) {
        list_files(listing, annotator, builder.offsets.items);
        array_for_each (row, &annotator->tally->rows)
            weigh_row(&builder, row);
        array_for_each (instruction, &listing->instructions)
            array_sort(&instruction->callees, compare_callees);
    }
    array_deinit(&builder.spots);
    array_deinit(&builder.offsets);
    table_deinit(&builder.by_offset);
    table_deinit(&builder.counted_rows);
    return ok;
}

void listing_deinit(struct listing *listing)
{
    array_for_each (instruction, &listing->instructions)
        array_deinit(&instruction->callees);
    array_for_each (file, &listing->files) {
        source_file_deinit(&file->source);
        array_deinit(&file->lines);
    }
    array_deinit(&listing->instructions);
    array_deinit(&listing->files);
    arena_deinit(&listing->strings);
}
