#include "output/firefox/code.h"

#include "output/frame_text.h"

#include <stddef.h>

/* In each row, a negative number stands for none. */
enum {
    NONE = -1,
};

enum {
    GUID_SIZE = 16,
};

struct stack_node {
    int32_t prefix, frame;
};

struct frame_row {
    int32_t address, inline_depth, category, function, symbol, line;
};

struct function_row {
    int32_t name, library, source;
};

/* The function that was really called. The profiler shows a frame as inlined only if it has one. */
struct symbol_row {
    int32_t library, address, name;
};

static int32_t add_library(struct code_tables *tables, const struct named_binary *binary)
{
    if (!binary)
        return NONE;
    if (!table_get(&tables->library_numbers, binary->number)) {
        array_push(&tables->libraries, binary);
        table_put(&tables->library_numbers, binary->number, tables->libraries.count);
    }
    return (int32_t)table_get(&tables->library_numbers, binary->number) - 1;
}

static int32_t add_name(struct code_tables *tables, const struct named_frame *frame)
{
    append_function(&tables->strings.draft, frame, false);
    buffer_append_string(&tables->strings.draft, frame->is_inferred ? " (inferred)" : "");
    return (int32_t)texts_take(&tables->strings);
}

/* The format gives the file to the function, not to the frame. */
static int32_t add_function(struct code_tables *tables, const struct named_frame *frame)
{
    struct function_row function = {add_name(tables, frame), add_library(tables, frame->binary), NONE};
    if (frame->file) {
        const uint32_t file = texts_add_printable(&tables->strings, frame->file);
        function.source = (int32_t)intern(&tables->sources, &file, sizeof file);
    }
    return (int32_t)intern(&tables->functions, &function, sizeof function);
}

/* The profiler counts from the library's first byte in memory, in 32 bits. */
static int32_t relative_address(const struct named_binary *binary, uint64_t address)
{
    return binary->kind == BINARY_FILE && address - binary->base <= INT32_MAX
               ? (int32_t)(address - binary->base)
               : NONE;
}

static int32_t add_symbol(struct code_tables *tables, const struct named_place *place,
                          const struct named_frame *outermost)
{
    if (!outermost->has_name && place->frames.count == 1)
        return NONE;
    const uint64_t start = place->address - (place->offset - place->function_offset);
    const struct symbol_row symbol = {add_library(tables, outermost->binary),
                                      relative_address(outermost->binary, start),
                                      add_name(tables, outermost)};
    return (int32_t)intern(&tables->symbols, &symbol, sizeof symbol);
}

static uint32_t add_marker(struct code_tables *tables, const struct named_frame *frame, uint32_t category)
{
    const struct frame_row row = {NONE, 0, (int32_t)category, add_function(tables, frame), NONE, NONE};
    return intern(&tables->frames, &row, sizeof row);
}

static uint32_t add_frame(struct code_tables *tables, const struct named_frame *frame, struct frame_row row)
{
    row.category = frame->origin;
    row.function = add_function(tables, frame);
    row.line = frame->file && frame->line && frame->line <= INT32_MAX ? (int32_t)frame->line : NONE;
    return intern(&tables->frames, &row, sizeof row);
}

static const uint32_t *frames_of_place(struct code_tables *tables, const struct names *names,
                                       const struct named_place *place)
{
    array_extend(&tables->place_offsets, (size_t)place->number + 1);
    uint32_t *offset = &tables->place_offsets.items[place->number];
    if (!*offset) {
        *offset = (uint32_t)tables->place_frames.count + 1;
        const struct frame_numbers frames = place->frames;
        const struct named_frame *outermost = names_frame(names, frames.items[frames.count - 1]);
        struct frame_row row = {.address = NONE, .symbol = NONE};
        if (outermost->binary) {
            row.address = relative_address(outermost->binary, place->address);
            row.symbol = add_symbol(tables, place, outermost);
        }
        for (size_t i = frames.count; i--; row.inline_depth++)
            array_push(&tables->place_frames, add_frame(tables, names_frame(names, frames.items[i]), row));
    }
    return &tables->place_frames.items[*offset - 1];
}

static int32_t add_node(struct code_tables *tables, int32_t prefix, uint32_t frame)
{
    const uint64_t key = (uint64_t)(uint32_t)prefix << 32 | frame;
    const uint64_t number = table_get(&tables->stack_numbers, key);
    if (number)
        return (int32_t)number - 1;
    array_push(&tables->stacks, (struct stack_node){prefix, (int32_t)frame});
    table_put(&tables->stack_numbers, key, tables->stacks.count);
    return (int32_t)tables->stacks.count - 1;
}

uint32_t code_tables_add(struct code_tables *tables, const struct tally *tally, const struct row *row)
{
    struct names *names = store_names(tally->store);
    const struct tally_thread *thread = tally_thread(tally, row->thread);
    const struct named_stack stack = store_stack(tally->store, row->stack);
    int32_t node = NONE;
    uint32_t marker;
    if (names_end_marker(names, thread->event, stack.end, &marker))
        node = add_node(tables, node, add_marker(tables, names_frame(names, marker), ORIGIN_NONE));
    if (!stack.depth)
        node = add_node(tables, node,
                        add_marker(tables, names_frame(names, names_unknown_frame(names)), ORIGIN_NONE));
    for (uint32_t i = stack.depth; i--;) {
        const struct named_place *place = stack.places[i];
        if (!i && thread->state != THREAD_RUNNING) { /* the innermost frame's category colours the timeline */
            const struct named_frame *state = names_frame(names, place->frames.items[0]);
            return (uint32_t)add_node(tables, node,
                                      add_marker(tables, state, category_of_wait(thread->state)));
        }
        const uint32_t *frames = frames_of_place(tables, names, place);
        for (size_t j = 0; j < place->frames.count; j++)
            node = add_node(tables, node, frames[j]);
    }
    return (uint32_t)node;
}

/* Breakpad reads the first 16 bytes of a build-id as a little-endian GUID, and adds an age of zero. */
static void write_breakpad_id(struct json *json, const struct build_id *id)
{
    static const uint8_t order[GUID_SIZE] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    struct buffer text = {0};
    for (size_t i = 0; i < GUID_SIZE; i++)
        buffer_printf(&text, "%02X", id->bytes[order[i]]);
    buffer_append_char(&text, '0');
    json_string(json, "breakpadId", buffer_string(&text));
    buffer_deinit(&text);
}

static void write_libraries(const struct code_tables *tables, struct json *json)
{
    json_begin_array(json, "libs");
    array_for_each (each, &tables->libraries) {
        const struct named_binary *library = *each;
        json_begin_object(json, NULL);
        json_string(json, "name", library->short_name);
        json_string(json, "path", library->path);
        json_string(json, "debugName", library->short_name);
        json_string(json, "debugPath", library->path);
        write_breakpad_id(json, &library->build_id);
        json_string(json, "codeId", library->build_id.size ? build_id_format(&library->build_id).hex : NULL);
        json_string(json, "arch", NULL);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_index(struct json *json, const void *rows, size_t index)
{
    (void)rows;
    json_unsigned(json, NULL, index);
}

static void write_number(struct json *json, const void *numbers, size_t index)
{
    json_unsigned(json, NULL, ((const uint32_t *)numbers)[index]);
}

/* One for each library, in their order. */
static void write_resources(struct code_tables *tables, struct columns *columns)
{
    ARRAY(uint32_t) names = {0};
    array_for_each (library, &tables->libraries)
        array_push(&names, texts_add_printable(&tables->strings, (*library)->short_name));
    columns_begin(columns, "resourceTable", names.count);
    columns_write(columns, "lib", write_index, NULL);
    columns_write(columns, "name", write_number, names.items);
    columns_fill(columns, "host", "null");
    columns_fill(columns, "type", "1"); /* a library */
    json_end_object(&columns->json);
    array_deinit(&names);
}

static void write_functions(const struct code_tables *tables, struct columns *columns)
{
    const struct interner *rows = &tables->functions;
    columns_begin(columns, "funcTable", rows->keys.count);
    columns_write_field(columns, "name", rows, offsetof(struct function_row, name), NULL);
    columns_write_field(columns, "resource", rows, offsetof(struct function_row, library), "-1");
    columns_write_field(columns, "source", rows, offsetof(struct function_row, source), "null");
    columns_fill(columns, "isJS", "false");
    columns_fill(columns, "relevantForJS", "false");
    columns_fill(columns, "lineNumber", "null");
    columns_fill(columns, "columnNumber", "null");
    json_end_object(&columns->json);

    columns_begin(columns, "sources", tables->sources.keys.count);
    columns_write_field(columns, "filename", &tables->sources, 0, NULL);
    columns_fill(columns, "uuid", "null");
    json_end_object(&columns->json);
}

static void write_symbols(const struct code_tables *tables, struct columns *columns)
{
    const struct interner *rows = &tables->symbols;
    columns_begin(columns, "nativeSymbols", rows->keys.count);
    columns_write_field(columns, "libIndex", rows, offsetof(struct symbol_row, library), NULL);
    columns_write_field(columns, "address", rows, offsetof(struct symbol_row, address), "0");
    columns_write_field(columns, "name", rows, offsetof(struct symbol_row, name), NULL);
    columns_fill(columns, "functionSize", "null");
    json_end_object(&columns->json);
}

static void write_frames(const struct code_tables *tables, struct columns *columns)
{
    const struct interner *rows = &tables->frames;
    columns_begin(columns, "frameTable", rows->keys.count);
    columns_write_field(columns, "address", rows, offsetof(struct frame_row, address), "-1");
    columns_write_field(columns, "inlineDepth", rows, offsetof(struct frame_row, inline_depth), NULL);
    columns_write_field(columns, "category", rows, offsetof(struct frame_row, category), NULL);
    columns_write_field(columns, "func", rows, offsetof(struct frame_row, function), NULL);
    columns_write_field(columns, "nativeSymbol", rows, offsetof(struct frame_row, symbol), "null");
    columns_write_field(columns, "line", rows, offsetof(struct frame_row, line), "null");
    columns_fill(columns, "subcategory", "0");
    columns_fill(columns, "innerWindowID", "0");
    columns_fill(columns, "column", "null");
    json_end_object(&columns->json);
}

static void write_prefix(struct json *json, const void *nodes, size_t index)
{
    const int32_t prefix = ((const struct stack_node *)nodes)[index].prefix;
    if (prefix == NONE)
        json_literal(json, NULL, "null");
    else
        json_unsigned(json, NULL, (uint64_t)prefix);
}

static void write_node_frame(struct json *json, const void *nodes, size_t index)
{
    json_unsigned(json, NULL, (uint64_t)((const struct stack_node *)nodes)[index].frame);
}

static void write_string(struct json *json, const void *strings, size_t index)
{
    json_string(json, NULL, texts_get(strings, (uint32_t)index));
}

void code_tables_write(struct code_tables *tables, struct columns *columns)
{
    write_libraries(tables, &columns->json);
    json_begin_object(&columns->json, "shared");
    write_resources(tables, columns);
    write_functions(tables, columns);
    write_symbols(tables, columns);
    write_frames(tables, columns);
    columns_begin(columns, "stackTable", tables->stacks.count);
    columns_write(columns, "prefix", write_prefix, tables->stacks.items);
    columns_write(columns, "frame", write_node_frame, tables->stacks.items);
    json_end_object(&columns->json);
    columns->length = tables->strings.table.keys.count;
    columns_write(columns, "stringArray", write_string, &tables->strings);
    json_end_object(&columns->json);
}

void code_tables_deinit(struct code_tables *tables)
{
    texts_deinit(&tables->strings);
    interner_deinit(&tables->frames);
    interner_deinit(&tables->functions);
    interner_deinit(&tables->sources);
    interner_deinit(&tables->symbols);
    array_deinit(&tables->stacks);
    table_deinit(&tables->stack_numbers);
    array_deinit(&tables->libraries);
    table_deinit(&tables->library_numbers);
    array_deinit(&tables->place_frames);
    array_deinit(&tables->place_offsets);
}
