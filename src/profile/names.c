#include "profile/names.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/table.h"
#include "symbol/kernel_returns.h"
#include "unwind/unwinder.h"

struct names {
    const struct resolver *resolver;
    struct symbolizer *symbolizer;
    struct interner strings, frames;
    struct arena arena;
    ARRAY(const struct named_place *) places, stack;
    uint32_t named_count;
    struct table in_context; /* by a place and its context */
    ARRAY(uint32_t) path;
    struct buffer text;
};

struct names *names_create(const struct resolver *resolver, const struct symbol_options *options,
                           struct warnings *warnings)
{
    struct names *names = allocate(1, sizeof *names);
    names->resolver = resolver;
    names->symbolizer = symbolizer_create(options, resolver_binaries(resolver), warnings);
    return names;
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    symbolizer_destroy(names->symbolizer);
    interner_deinit(&names->strings);
    interner_deinit(&names->frames);
    arena_deinit(&names->arena);
    array_deinit(&names->places);
    array_deinit(&names->stack);
    table_deinit(&names->in_context);
    array_deinit(&names->path);
    buffer_deinit(&names->text);
    free(names);
}

const struct named_frame *names_frame(const struct names *names, uint32_t frame)
{
    return interned(&names->frames, frame);
}

uint32_t names_frame_count(const struct names *names)
{
    return (uint32_t)names->frames.keys.count;
}

const char *binary_short_name(const struct binary *binary)
{
    if (!binary)
        return "[unknown]";
    switch (binary->recorded.kind) {
    case BINARY_KERNEL:
        return "[kernel]";
    case BINARY_ANONYMOUS:
        return "[anon]";
    default:
        return path_name(binary->recorded.path);
    }
}

static enum code_origin origin_of(const struct place *place)
{
    if (place->in_kernel)
        return ORIGIN_KERNEL;
    if (place->binary->recorded.kind == BINARY_ANONYMOUS)
        return ORIGIN_JIT;
    const char *suffix = strstr(binary_short_name(place->binary), ".so");
    const bool is_library = suffix && (suffix[3] == 0 || suffix[3] == '.');
    return place->binary->recorded.kind == BINARY_FILE && !is_library ? ORIGIN_PROGRAM : ORIGIN_LIBRARY;
}

/* The number after the "+" of a frame without a name: one that addr2line and objdump take. */
static uint64_t unnamed_address(struct binary *binary, uint64_t offset)
{
    const struct binary_identity *recorded = &binary->recorded;
    if (recorded->kind == BINARY_KERNEL)
        return offset >= recorded->load_address ? offset - recorded->load_address : offset;
    if (recorded->kind != BINARY_FILE && recorded->kind != BINARY_VDSO)
        return offset;
    uint64_t start, address;
    if (unwind_function_start(module_of(binary), offset, &start))
        offset = start;
    const struct elf_image *code = binary_code(binary);
    if (code && code->container_offset) /* its members share their addresses, and its name */
        return offset;
    return binary_offset_to_address(binary, offset, &address) ? address : offset;
}

static const char *describe_unnamed(struct names *names, struct binary *binary, uint64_t offset)
{
    const char *name = binary_short_name(binary);
    const size_t length = strlen(name);
    const bool has_brackets = length >= 2 && name[0] == '[' && name[length - 1] == ']';
    struct buffer *text = &names->text;
    text->size = 0;
    buffer_append_char(text, '[');
    buffer_append(text, name + has_brackets, has_brackets ? length - 2 : length);
    buffer_append_string(text, "+0x");
    buffer_append_number(text, unnamed_address(binary, offset), 16, 0, 0);
    buffer_append_char(text, ']');
    return buffer_string(text);
}

static uint32_t marker_frame(struct names *names, const char *text)
{
    struct named_frame frame;
    memset(&frame, 0, sizeof frame);
    frame.function = frame.linkage_name = intern_string(&names->strings, text);
    frame.origin = ORIGIN_NONE;
    return intern(&names->frames, &frame, sizeof frame);
}

static uint32_t code_frame(struct names *names, const struct place *place, const struct source_frame *source,
                           bool is_inlined)
{
    struct named_frame frame;
    memset(&frame, 0, sizeof frame);
    frame.has_name = source->function && *source->function;
    const uint64_t offset = frame_blamed_offset(place->offset, place->kind);
    frame.function = intern_string(
        &names->strings, frame.has_name ? source->function : describe_unnamed(names, place->binary, offset));
    frame.linkage_name = frame.has_name && source->linkage_name && source->linkage_name != source->function
                             ? intern_string(&names->strings, source->linkage_name)
                             : frame.function;
    if (source->file) {
        frame.file = intern_string(&names->strings, source->file);
        frame.line = source->line;
    }
    frame.definition = source->definition;
    frame.binary = place->binary;
    frame.origin = (uint8_t)origin_of(place);
    frame.is_inlined = is_inlined;
    frame.is_inferred = place->is_stitched;
    return intern(&names->frames, &frame, sizeof frame);
}

static const struct named_place *keep_place(struct names *names, const struct place *place,
                                            struct symbol symbol)
{
    uint32_t *frames = arena_allocate(&names->arena, symbol.count * sizeof *frames);
    for (size_t i = 0; i < symbol.count; i++) {
        frames[i] = symbol.frames ? code_frame(names, place, &symbol.frames[i], i + 1 < symbol.count)
                                  : marker_frame(names, place->kind == FRAME_GAP ? "[gap]" : "[unknown]");
    }
    struct named_place *named = arena_allocate(&names->arena, sizeof *named);
    *named = (struct named_place){
        {frames, symbol.count}, symbol.function_offset, names->named_count++, .fold = symbol.fold};
    named->is_interrupt_entry =
        place->in_kernel && is_interrupt_entry(names_frame(names, frames[symbol.count - 1])->linkage_name);
    return named;
}

static const struct named_place *name_place(struct names *names, struct place place)
{
    struct symbol symbol = {.count = 1};
    if (!place.binary)
        return keep_place(names, &place, symbol);
    if (place.kind == FRAME_CALLING &&
        symbolizer_is_planted_return(names->symbolizer, place.binary, place.offset))
        place.kind = FRAME_INTERRUPTED;
    symbolize(names->symbolizer, place.binary, frame_blamed_offset(place.offset, place.kind), &symbol);
    return keep_place(names, &place, symbol);
}

const struct named_place *names_of_place(struct names *names, uint32_t place)
{
    array_extend(&names->places, (size_t)place + 1);
    if (UNLIKELY(!names->places.items[place])) {
        const struct place found = stacks_get_place(resolver_stacks(names->resolver), place);
        names->places.items[place] = name_place(names, found);
    }
    return names->places.items[place];
}

/* `usual` stands if the place is not the kernel's. */
static const struct named_place *name_interrupted(struct names *names, uint32_t number,
                                                  const struct named_place *usual)
{
    const struct named_place *named = table_get_pointer(&names->in_context, number);
    if (named)
        return named;
    struct place place = stacks_get_place(resolver_stacks(names->resolver), number);
    if (!place.in_kernel)
        return usual;
    place.kind = FRAME_INTERRUPTED;
    named = name_place(names, place);
    table_put_pointer(&names->in_context, number, named);
    return named;
}

/* `places` begins with that of the folded code; `caller` is how the next was named. */
static const struct named_place *name_callee(struct names *names, const uint32_t *places,
                                             const struct named_place *caller)
{
    const uint64_t key = ((uint64_t)caller->number + 1) << 32 | places[0];
    const struct named_place *named = table_get_pointer(&names->in_context, key);
    if (named)
        return named;
    named = names_of_place(names, places[0]);
    const struct stacks *stacks = resolver_stacks(names->resolver);
    const struct place place = stacks_get_place(stacks, places[0]),
                       above = stacks_get_place(stacks, places[1]);
    struct symbol symbol;
    if (above.binary && above.kind == FRAME_CALLING &&
        symbolize_callee(names->symbolizer, &(struct named_caller){above.binary, above.offset, caller->fold},
                         place.binary, frame_blamed_offset(place.offset, place.kind), &symbol) &&
        symbol.fold != named->fold)
        named = keep_place(names, &place, symbol);
    table_put_pointer(&names->in_context, key, named);
    return named;
}

const struct named_place *const *names_of_places(struct names *names, struct stack stack)
{
    array_extend(&names->stack, stack.depth);
    const struct named_place **named = names->stack.items;
    for (uint32_t i = stack.depth; i--;) {
        const uint32_t place = stack.places[i];
        const struct named_place *known = place < names->places.count ? names->places.items[place] : NULL;
        named[i] = LIKELY(known) ? known : names_of_place(names, place);
        if (UNLIKELY(named[i]->fold) && i + 1 < stack.depth)
            named[i] = name_callee(names, &stack.places[i], named[i + 1]);
        if (UNLIKELY(named[i]->is_interrupt_entry) && i + 1 < stack.depth)
            named[i + 1] = name_interrupted(names, stack.places[i + 1], named[i + 1]);
    }
    return named;
}

bool names_end_marker(struct names *names, const struct event *event, enum stack_end end, uint32_t *frame)
{
    if (end == END_ROOT || !event_has_call_graphs(event))
        return false;
    *frame = marker_frame(names, end == END_TRUNCATED ? "[truncated]" : "[incomplete]");
    return true;
}

uint32_t names_unknown_frame(struct names *names)
{
    return marker_frame(names, "[unknown]");
}

struct frame_numbers names_of_stack(struct names *names, const struct event *event, uint32_t stack)
{
    const struct stack found = stacks_get(resolver_stacks(names->resolver), stack);
    names->path.count = 0;
    uint32_t marker;
    if (names_end_marker(names, event, found.end, &marker))
        array_push(&names->path, marker);
    const struct named_place *const *places = names_of_places(names, found);
    for (uint32_t i = found.depth; i--;) {
        const struct frame_numbers frames = places[i]->frames;
        for (size_t j = frames.count; j--;)
            array_push(&names->path, frames.items[j]);
    }
    if (!found.depth)
        array_push(&names->path, names_unknown_frame(names));
    return (struct frame_numbers){names->path.items, names->path.count};
}
