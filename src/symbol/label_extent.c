#include "symbol/label_extent.h"

#include "base/cursor.h"
#include "unwind/analysis/code.h"
#include "unwind/tables/tables.h"

#include <elf.h>

enum {
    MAX_EXTENT = 1 << 20,
    MAX_SPANNED_GAP = 4 << 10, /* a conditional branch over more than this is rather a tail call */
    CALLER_DISTANCE = 32 << 10,
    LITERAL_SIZE = 4,
};

/* What is known of one byte. */
enum mark {
    MARK_REACHED = 1,
    MARK_ENTERED = 2, /* from the instruction before, which is no call */
    MARK_CALLED = 4,
    MARK_PADDING = 8,
};

/* Places count from the label. */
struct flow_graph {
    struct code code;
    struct position start;
    uint64_t room;
    uint8_t *marks;
    uint32_t *branch_ends; /* at the lower end of a conditional branch: its upper end */
    ARRAY(uint64_t) pending;
    bool has_switch, has_sought_callers;
};

static bool decode(const struct flow_graph *graph, uint64_t place, struct instruction *instruction)
{
    const struct position at = {graph->start.address + place, graph->start.isa};
    return place < graph->room && code_decode(&graph->code, at, instruction);
}

/* False if the jump or call leaves the room. */
static bool find_target(const struct flow_graph *graph, const struct instruction *instruction,
                        uint64_t *place)
{
    *place = instruction->target - graph->start.address;
    return *place < graph->room && instruction->target_isa == graph->start.isa;
}

static void note_jump(struct flow_graph *graph, uint64_t place, const struct instruction *jump)
{
    uint64_t target;
    if (!find_target(graph, jump, &target))
        return;
    array_push(&graph->pending, target);
    if (jump->condition == CONDITION_ALWAYS)
        return;
    uint32_t *end = &graph->branch_ends[MIN(place, target)];
    *end = MAX(*end, (uint32_t)MAX(place, target));
}

static void follow_run(struct flow_graph *graph, uint64_t place)
{
    bool follows_call = false;
    struct instruction instruction;
    for (unsigned in_it_block = 0;
         decode(graph, place, &instruction) && ~graph->marks[place] & MARK_REACHED;) {
        if (in_it_block) {
            in_it_block--;
            instruction.condition = CONDITION_OTHER;
        } else if (instruction.it_state & 0xf) {
            in_it_block = 4 - (unsigned)__builtin_ctz(instruction.it_state);
        }
        if (instruction.flow == FLOW_JUMP)
            note_jump(graph, place, &instruction);
        graph->has_switch |= instruction.flow == FLOW_JUMP_TABLE || instruction.flow == FLOW_JUMP_INDIRECT;
        for (size_t i = 0; i < instruction.size && place < graph->room; i++)
            graph->marks[place++] |= MARK_REACHED | (instruction.is_padding ? MARK_PADDING : 0);
        if (ends_block(&instruction) || place == graph->room)
            return;
        follows_call = instruction.is_padding ? follows_call : is_call(&instruction);
        graph->marks[place] |= follows_call ? 0 : MARK_ENTERED;
    }
}

static void follow(struct flow_graph *graph, uint64_t place)
{
    for (array_push(&graph->pending, place); graph->pending.count;)
        follow_run(graph, graph->pending.items[--graph->pending.count]);
}

/* A function that has no symbol is called from its own object file, as a rule, and so from nearby. */
static void seek_callers(struct flow_graph *graph)
{
    const unsigned step = isa_alignment(graph->start.isa);
    struct position at = graph->start;
    at.address -= MIN(at.address - graph->code.address, CALLER_DISTANCE) / step * step;
    for (; at.address < graph->start.address + graph->room + CALLER_DISTANCE; at.address += step) {
        struct instruction call;
        uint64_t target;
        /* Calling the next instruction is a way to read the pc. */
        if (isa_may_start_direct_call(at.isa, code_from(&graph->code, at.address)) &&
            code_decode(&graph->code, at, &call) && call.flow == FLOW_CALL &&
            call.target != at.address + call.size && find_target(graph, &call, &target))
            graph->marks[target] |= MARK_CALLED;
    }
    graph->has_sought_callers = true;
}

/* A tail call leads on to another function, and so does a call that never returns. */
static bool starts_other_function(struct flow_graph *graph, uint64_t place)
{
    struct table_entry entry;
    const uint64_t address = graph->start.address + place;
    if (tables_find(graph->code.module, address, &entry, NULL) && entry.start == address)
        return true;
    if (!graph->has_sought_callers)
        seek_callers(graph);
    return graph->marks[place] & MARK_CALLED;
}

/* Padding, or a word of a literal pool. Zero if there is neither. */
static uint64_t filler_size(const struct flow_graph *graph, uint64_t place)
{
    struct instruction instruction;
    if (is_literal(&graph->code, (struct position){graph->start.address + place, graph->start.isa}))
        return LITERAL_SIZE;
    return decode(graph, place, &instruction) && (instruction.is_padding || instruction.flow == FLOW_TRAP)
               ? instruction.size
               : 0;
}

/* A case of a switch is known by its jump to the rest of the function. */
static bool rejoins(const struct flow_graph *graph, uint64_t place)
{
    for (struct instruction instruction; decode(graph, place, &instruction); place += instruction.size) {
        uint64_t target;
        if (instruction.flow == FLOW_JUMP && find_target(graph, &instruction, &target) && target &&
            graph->marks[target] & MARK_REACHED)
            return true;
        if (ends_block(&instruction))
            break;
    }
    return false;
}

/* Up to the first stretch that nothing shows to be part of the function. */
static uint64_t measure(struct flow_graph *graph)
{
    uint64_t extent = 0, spanned = 0;
    for (uint64_t place = 0; place < graph->room;) {
        const uint8_t marks = graph->marks[place];
        struct instruction instruction;
        if (marks & MARK_REACHED && decode(graph, place, &instruction)) {
            if (place && !(marks & (MARK_ENTERED | MARK_PADDING)) && starts_other_function(graph, place))
                break;
            spanned = MAX(spanned, graph->branch_ends[place]);
            place += instruction.size;
            extent = place;
            continue;
        }
        const uint64_t filler = filler_size(graph, place);
        if (filler)
            place += filler;
        else if (starts_other_function(graph, place))
            break;
        else if (graph->has_switch && !(marks & MARK_REACHED) && rejoins(graph, place))
            follow(graph, place);
        else if (place < spanned && spanned - extent <= MAX_SPANNED_GAP)
            place += isa_alignment(graph->start.isa);
        else
            break;
    }
    return MIN(extent, graph->room);
}

static uint64_t extent_by_flow(const struct code *code, struct position start, uint64_t room)
{
    struct flow_graph graph = {.code = *code, .start = start, .room = room};
    graph.marks = allocate(room, sizeof *graph.marks);
    graph.branch_ends = allocate(room, sizeof *graph.branch_ends);
    follow(&graph, 0);
    const uint64_t extent = measure(&graph);
    free(graph.marks);
    free(graph.branch_ends);
    array_deinit(&graph.pending);
    return extent;
}

/* Where the code cannot be decoded, as on PowerPC and MIPS, the search table of .eh_frame_hdr can still be
 * read. The FDE's range lies 12 bytes into it. */
static uint64_t extent_by_search_table(const struct elf_image *image, uint64_t start)
{
    static const uint8_t usual_encodings[] = {1, 0x1b, 0x03, 0x3b};
    const struct elf_segment *header = image ? elf_find_segment(image, PT_GNU_EH_FRAME) : NULL;
    if (!header)
        return 0;
    struct cursor cursor = cursor_over(elf_bytes_at(image, header->address), image->swap);
    if (!span_equals(cursor_take(&cursor, 4), (struct span){usual_encodings, sizeof usual_encodings}))
        return 0;
    cursor_skip(&cursor, 4);
    for (uint32_t left = cursor_u32(&cursor); left && !cursor.failed; left--) {
        const uint64_t function = header->address + (uint64_t)cursor_signed(&cursor, 4);
        const uint64_t fde = header->address + (uint64_t)cursor_signed(&cursor, 4);
        if (function == start) {
            struct cursor range = cursor_over(elf_bytes_at(image, fde + 12), image->swap);
            return cursor_u32(&range);
        }
    }
    return 0;
}

uint64_t label_extent(struct module *module, uint64_t value, uint64_t room)
{
    const struct architecture *architecture = architecture_of_image(module_headers(module));
    if (!architecture)
        return MIN(room, extent_by_search_table(module_code(module), value));
    struct position start = position_of_pointer(architecture, value);
    struct table_entry entry;
    if (tables_find(module, start.address, &entry, NULL) && entry.is_one_function)
        return MIN(room, entry.end - start.address);
    struct code code;
    if (!code_init(&code, module, start.address))
        return 0;
    if (start.address == value) /* only a symbol of type function has the Thumb bit */
        start.isa = guess_isa(&code, value).likelier.isa;
    return extent_by_flow(&code, start, MIN(room, MAX_EXTENT));
}
