#include "store/names.h"

#include "base/intern.h"
#include "base/range_cache.h"
#include "base/table.h"
#include "symbol/kernel_returns.h"
#include "unwind/unwinder.h"

struct names {
    struct symbol_options options;
    struct warnings *warnings;
    struct interner strings, frames;
    struct named_binaries binaries;
    ARRAY(uint32_t) path;
    struct buffer text;

    /* Of the recording that is being named. */
    const struct stacks *stacks;
    struct symbolizer *symbolizer;
    struct arena arena;
    ARRAY(const struct named_place *) places, stack;
    ARRAY(uint32_t) only_frames; /* by place, plus one: where it has one frame, whatever its neighbours */
    uint32_t named_count, places_seen_ahead;
    struct table in_context;      /* by a place and its context */
    struct range_cache functions; /* a named place for each, where all its places have the same frames */
};

struct names *names_create(const struct resolver *resolver, const struct symbol_options *options,
                           struct warnings *warnings)
{
    struct names *names = allocate(1, sizeof *names);
    names->options = *options;
    names->warnings = warnings;
    names_switch(names, resolver);
    return names;
}

void names_switch(struct names *names, const struct resolver *resolver)
{
    names_switch_to(names, resolver ? resolver_stacks(resolver) : NULL,
                    resolver ? resolver_binaries(resolver) : NULL);
}

void names_switch_to(struct names *names, const struct stacks *stacks, struct binary_set *binaries)
{
    symbolizer_destroy(names->symbolizer);
    named_binaries_close(&names->binaries);
    arena_deinit(&names->arena);
    array_deinit(&names->places);
    array_deinit(&names->stack);
    array_deinit(&names->only_frames);
    table_deinit(&names->in_context);
    range_cache_deinit(&names->functions);
    names->named_count = names->places_seen_ahead = 0;
    names->stacks = stacks;
    names->symbolizer = binaries ? symbolizer_create(&names->options, binaries, names->warnings) : NULL;
}

void names_renew(struct names *names, struct resolver *resolver)
{
    struct table named = {0};
    array_for_each (binary, &names->binaries.open)
        if (*binary)
            table_put_pointer(&named, (uintptr_t)(*binary)->open, *binary);
    names_switch(names, NULL);
    resolver_renew(resolver);
    names_switch(names, resolver);
    const struct binary_set *set = resolver_binaries(resolver);
    for (size_t i = 0; i < binary_set_count(set); i++) {
        struct named_binary *binary = table_get_pointer(&named, (uintptr_t)binary_set_at(set, i));
        array_push(&names->binaries.open, binary);
        if (binary)
            binary->open = binary_set_at(set, i);
    }
    table_deinit(&named);
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    names_switch(names, NULL);
    interner_deinit(&names->strings);
    interner_deinit(&names->frames);
    named_binaries_deinit(&names->binaries);
    array_deinit(&names->path);
    buffer_deinit(&names->text);
    free(names);
}

const struct named_frame *names_frame(const struct names *names, uint32_t frame)
{
    return interned(&names->frames, frame);
}

void names_list_frames(const struct names *names, struct frame_list *frames)
{
    while (frames->list.count < names_frame_count(names))
        array_push(&frames->list, names_frame(names, (uint32_t)frames->list.count));
}

uint32_t names_frame_count(const struct names *names)
{
    return (uint32_t)names->frames.keys.count;
}

const char *library_suffix(const char *name)
{
    const char *suffix = strstr(name, ".so");
    while (suffix && suffix[3] && suffix[3] != '.' && suffix[3] != ' ')
        suffix = strstr(suffix + 1, ".so");
    return suffix;
}

static enum code_origin origin_of(const struct place *place)
{
    if (place->in_kernel)
        return ORIGIN_KERNEL;
    if (place->binary->recorded.kind == BINARY_ANONYMOUS)
        return ORIGIN_JIT;
    const bool is_library = library_suffix(short_name_of_binary(place->binary));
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
    const char *name = short_name_of_binary(binary);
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
    if (frame.definition.file)
        frame.definition.file = intern_string(&names->strings, frame.definition.file);
    frame.binary = named_binaries_add(&names->binaries, &names->strings, place->binary);
    frame.origin = (uint8_t)origin_of(place);
    frame.is_inlined = is_inlined;
    frame.is_inferred = place->is_stitched;
    return intern(&names->frames, &frame, sizeof frame);
}

static const char *marker_of(const struct place *place)
{
    static const char *const states[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = "[running]", [THREAD_BLOCKED] = "[blocked]", [THREAD_PREEMPTED] = "[preempted]"};
    return place->kind == FRAME_STATE ? states[place->offset]
           : place->kind == FRAME_GAP ? "[gap]"
                                      : "[unknown]";
}

static const struct named_place *keep_place(struct names *names, const struct place *place,
                                            struct symbol symbol)
{
    uint32_t *frames = arena_allocate(&names->arena, symbol.count * sizeof *frames);
    for (size_t i = 0; i < symbol.count; i++) {
        frames[i] = symbol.frames ? code_frame(names, place, &symbol.frames[i], i + 1 < symbol.count)
                                  : marker_frame(names, marker_of(place));
    }
    struct named_place *named = arena_allocate(&names->arena, sizeof *named);
    *named = (struct named_place){.frames = {frames, symbol.count},
                                  .offset = frame_blamed_offset(place->offset, place->kind),
                                  .function_offset = symbol.function_offset,
                                  .number = names->named_count++,
                                  .fold = symbol.fold};
    if (!place->binary || place->in_kernel ||
        !binary_offset_to_address(place->binary, named->offset, &named->address))
        named->address = named->offset;
    named->is_interrupt_entry =
        place->in_kernel && is_interrupt_entry(names_frame(names, frames[symbol.count - 1])->linkage_name);
    return named;
}

static const struct named_place *name_like(struct names *names, const struct named_place *neighbour,
                                           uint64_t offset)
{
    struct named_place *named = arena_allocate(&names->arena, sizeof *named);
    *named = *neighbour;
    named->address += offset - neighbour->offset;
    named->offset = offset;
    named->number = names->named_count++;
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
    const uint64_t offset = frame_blamed_offset(place.offset, place.kind);
    const uint32_t space =
        place.binary->module.index << 2 | (uint32_t)place.in_kernel << 1 | place.is_stitched;
    const struct named_place *named = range_cache_find(&names->functions, space, offset);
    if (named)
        return name_like(names, named, offset);
    symbolize(names->symbolizer, place.binary, offset, &symbol);
    named = keep_place(names, &place, symbol);
    if (range_holds(symbol.alike, offset) && !names_frame(names, named->frames.items[0])->has_name)
        symbol.alike = range_overlap(symbol.alike, unwind_same_function(module_of(place.binary), offset));
    range_cache_add(&names->functions, space, offset, symbol.alike, named);
    return named;
}

const struct named_place *names_of_place(struct names *names, uint32_t place)
{
    array_extend(&names->places, (size_t)place + 1);
    if (LIKELY(names->places.items[place]))
        return names->places.items[place];
    const struct named_place *named = name_place(names, stacks_get_place(names->stacks, place));
    array_extend(&names->only_frames, (size_t)place + 1);
    if (named->frames.count == 1 && !named->fold && !named->is_interrupt_entry)
        names->only_frames.items[place] = named->frames.items[0] + 1;
    return names->places.items[place] = named;
}

void names_work_ahead(struct names *names)
{
    for (; names->places_seen_ahead < stacks_place_count(names->stacks); names->places_seen_ahead++) {
        const struct binary *binary = stacks_get_place(names->stacks, names->places_seen_ahead).binary;
        if (binary && binary->recorded.kind == BINARY_FILE)
            names_of_place(names, names->places_seen_ahead);
    }
}

/* `usual` stands if the place is not the kernel's. */
static const struct named_place *name_interrupted(struct names *names, uint32_t number,
                                                  const struct named_place *usual)
{
    const struct named_place *named = table_get_pointer(&names->in_context, number);
    if (named)
        return named;
    struct place place = stacks_get_place(names->stacks, number);
    if (!place.in_kernel)
        return usual;
    place.kind = FRAME_INTERRUPTED;
    named = name_place(names, place);
    table_put_pointer(&names->in_context, number, named);
    return named;
}

/* `places` are that of the folded code and the next; `caller` is how that one was named. */
static const struct named_place *name_callee(struct names *names, const uint32_t *places,
                                             const struct named_place *caller)
{
    const uint64_t key = ((uint64_t)caller->number + 1) << 32 | places[0];
    const struct named_place *named = table_get_pointer(&names->in_context, key);
    if (named)
        return named;
    named = names_of_place(names, places[0]);
    const struct stacks *stacks = names->stacks;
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
        const uint32_t place = stack_place(stack, i);
        const struct named_place *known = place < names->places.count ? names->places.items[place] : NULL;
        named[i] = LIKELY(known) ? known : names_of_place(names, place);
        if (UNLIKELY(named[i]->fold) && i + 1 < stack.depth)
            named[i] = name_callee(names, (uint32_t[]){place, stack_place(stack, i + 1)}, named[i + 1]);
        if (UNLIKELY(named[i]->is_interrupt_entry) && i + 1 < stack.depth)
            named[i + 1] = name_interrupted(names, stack_place(stack, i + 1), named[i + 1]);
    }
    return named;
}

bool names_end_marker(struct names *names, const struct event *event, enum stack_end end, uint32_t *frame)
{
    if (end == END_ROOT || !event_has_call_graphs(event))
        return false;
    const bool is_unseen = end == END_NOT_RECORDED && event->wait_role == WAIT_ROLE_THREAD_TIME;
    *frame = marker_frame(names, is_unseen              ? "[unseen]"
                                 : end == END_TRUNCATED ? "[truncated]"
                                                        : "[incomplete]");
    return true;
}

uint32_t names_unknown_frame(struct names *names)
{
    return marker_frame(names, "[unknown]");
}

struct frame_numbers names_of_stack(struct names *names, const struct event *event, struct named_stack stack)
{
    names->path.count = 0;
    uint32_t marker;
    if (names_end_marker(names, event, stack.end, &marker))
        array_push(&names->path, marker);
    for (uint32_t i = stack.depth; i--;) {
        const struct frame_numbers frames = stack.places[i]->frames;
        for (size_t j = frames.count; j--;)
            array_push(&names->path, frames.items[j]);
    }
    if (!stack.depth)
        array_push(&names->path, names_unknown_frame(names));
    return (struct frame_numbers){names->path.items, names->path.count};
}

struct frame_numbers names_of_open_stack(struct names *names, const struct event *event, struct stack stack)
{
    array_reserve(&names->path, (size_t)stack.depth + 1);
    uint32_t *frames = names->path.items + 1, done = 0;
    for (; done < stack.depth; done++) {
        const uint32_t place = stack_place(stack, stack.depth - 1 - done);
        if (place >= names->only_frames.count || !names->only_frames.items[place])
            break;
        frames[done] = names->only_frames.items[place] - 1;
    }
    if (!done || done < stack.depth)
        return names_of_stack(names, event,
                              (struct named_stack){names_of_places(names, stack), stack.depth, stack.end});
    const bool has_marker = names_end_marker(names, event, stack.end, frames - 1);
    return (struct frame_numbers){frames - has_marker, done + has_marker};
}
