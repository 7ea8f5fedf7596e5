/* Frames to symbols, by the same names that the commands print. */
#include "library/session.h"

static const struct unspool_symbol unknown;

static const struct public_module *module_of_frame(const struct unspool_frame *frame)
{
    return (const struct public_module *)frame->module;
}

static struct place place_of(const struct unspool_frame *frame)
{
    return (struct place){
        .binary = frame->module ? module_of_frame(frame)->binary : NULL,
        .offset = frame->module ? frame->offset : 0,
        .kind = frame->flags & UNSPOOL_FRAME_CALLING ? FRAME_CALLING : FRAME_INTERRUPTED,
        .in_kernel = frame->flags & UNSPOOL_FRAME_KERNEL,
    };
}

static const struct unspool_symbol *symbol_of(struct catalog *catalog, const struct named_place *place)
{
    array_extend(&catalog->symbols, (size_t)place->number + 1);
    if (catalog->symbols.items[place->number])
        return catalog->symbols.items[place->number];
    const size_t count = place->frames.count;
    struct unspool_symbol *chain = arena_allocate(&catalog->arena, count * sizeof *chain);
    for (size_t i = 0; i < count; i++) {
        const struct named_frame *frame = names_frame(catalog->names, place->frames.items[i]);
        chain[i] = (struct unspool_symbol){
            .function = frame->has_name ? frame->function : NULL,
            .linkage_name = frame->has_name ? frame->linkage_name : NULL,
            .file = frame->file,
            .line = frame->line,
            .inlined_into = i + 1 < count ? &chain[i + 1] : NULL,
        };
    }
    return catalog->symbols.items[place->number] = chain;
}

static enum unspool_status name(struct unspool *session, const struct unspool_frame *frames, size_t count,
                                const struct unspool_symbol **symbols)
{
    struct catalog *catalog = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct public_module *module = module_of_frame(&frames[i]);
        if (module && (module->catalog->session != session || (catalog && catalog != module->catalog)))
            return refuse(session, "frame %zu to be named is of another recording or session", i);
        catalog = module ? module->catalog : catalog;
    }
    if (!catalog)
        return UNSPOOL_OK;
    if (!catalog->names) {
        catalog->places = stacks_create();
        catalog->names = names_create(NULL, &session->naming, session->warnings);
        names_switch_to(catalog->names, catalog->places, catalog->binaries);
    }
    catalog->place_numbers.count = 0;
    for (size_t i = 0; i < count; i++)
        array_push(&catalog->place_numbers, stacks_intern_place(catalog->places, place_of(&frames[i])));
    const struct stack stack = {.places = catalog->place_numbers.items, .depth = (uint32_t)count};
    const struct named_place *const *places = names_of_places(catalog->names, stack);
    for (size_t i = 0; i < stack.depth; i++)
        symbols[i] = symbol_of(catalog, places[i]);
    return UNSPOOL_OK;
}

enum unspool_status unspool_name(struct unspool *session, const struct unspool_frame *frames, size_t count,
                                 const struct unspool_symbol **symbols)
{
    for (size_t i = 0; i < count; i++)
        symbols[i] = &unknown;
    RETURN_FROM_SESSION(session, name(session, frames, count, symbols));
}
