#include "library/catalog.h"

void catalog_init(struct catalog *catalog, const struct unspool *session, struct binary_set *binaries)
{
    *catalog = (struct catalog){.session = session, .binaries = binaries};
    for (uint8_t via = 0; via < via_count(); via++)
        catalog->sources[via] = via_name(via);
}

void catalog_deinit(struct catalog *catalog)
{
    names_destroy(catalog->names);
    if (catalog->places)
        stacks_destroy(catalog->places);
    array_deinit(&catalog->place_numbers);
    array_deinit(&catalog->symbols);
    array_deinit(&catalog->modules);
    arena_deinit(&catalog->arena);
}

static const struct public_module *add_module(struct catalog *catalog, struct binary *binary)
{
    const struct elf_image *code = module_code(module_of(binary));
    const struct build_id *id = code && code->build_id.size ? &code->build_id : &binary->recorded.build_id;
    const struct build_id_text text = build_id_format(id);
    struct public_module *module = arena_allocate(&catalog->arena, sizeof *module);
    *module = (struct public_module){
        {binary->recorded.path, id->size ? arena_copy(&catalog->arena, text.hex, strlen(text.hex)) : NULL},
        catalog,
        binary};
    array_extend(&catalog->modules, (size_t)binary->module.index + 1);
    return catalog->modules.items[binary->module.index] = module;
}

static ALWAYS_INLINE const struct unspool_module *publish_module(struct catalog *catalog,
                                                                 struct module *module)
{
    if (!module)
        return NULL;
    const struct public_module *known =
        module->index < catalog->modules.count ? catalog->modules.items[module->index] : NULL;
    return &(LIKELY(known) ? known : add_module(catalog, binary_of(module)))->visible;
}

void catalog_publish_frames(struct catalog *catalog, const struct frame *frames, size_t count,
                            struct unspool_frame *results)
{
    static const uint8_t kinds[FRAME_STATE + 1] = {
        [FRAME_CALLING] = UNSPOOL_FRAME_CALLING, [FRAME_GAP] = UNSPOOL_FRAME_GAP};
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = &frames[i];
        const struct unspool_module *module = publish_module(catalog, frame->module);
        results[i] = (struct unspool_frame){
            .address = frame->address,
            .offset = frame->offset,
            .sp = frame->sp,
            .module = module,
            .source = catalog->sources[frame->via],
            .flags = kinds[frame->kind] | (frame->in_kernel ? UNSPOOL_FRAME_KERNEL : 0U) |
                     (frame->via == SOURCE_STITCHED ? UNSPOOL_FRAME_INFERRED : 0U),
        };
    }
}

static enum unspool_end publish_end(enum stack_end end)
{
    switch (end) {
    case END_ROOT:
        return UNSPOOL_END_ROOT;
    case END_TRUNCATED:
    case END_UNTOUCHED_PAGE:
        return UNSPOOL_END_TRUNCATED;
    case END_BINARY_MISSING:
        return UNSPOOL_END_FILE_MISSING;
    case END_BUILD_ID_MISMATCH:
        return UNSPOOL_END_FILE_MISMATCH;
    case END_BAD_MEMORY:
        return UNSPOOL_END_BAD_MEMORY;
    case END_BROKEN_CHAIN:
    case END_FRAME_LAYOUT:
        return UNSPOOL_END_BROKEN_CHAIN;
    case END_DEPTH_LIMIT:
    case END_KERNEL_LIMIT:
    case END_LBR:
        return UNSPOOL_END_DEPTH_LIMIT;
    case END_NOT_RECORDED:
        return UNSPOOL_END_NOT_RECORDED;
    case END_STACK_SWITCH:
        return UNSPOOL_END_STACK_SWITCH;
    case END_NO_RULE:
    case END_COUNT:
        break;
    }
    return UNSPOOL_END_NO_RULE;
}

void catalog_publish_stack(struct catalog *catalog, const struct unwound *unwound, struct public_stack *stack)
{
    array_reserve(&stack->frames, unwound->count);
    catalog_publish_frames(catalog, unwound->frames, unwound->count, stack->frames.items);
    stack->visible = (struct unspool_stack){
        .frames = stack->frames.items,
        .count = unwound->count,
        .blamed = publish_module(catalog, unwound->blamed),
        .end = publish_end(unwound->end),
    };
}

const char *unspool_end_text(enum unspool_end end)
{
    static const char *const texts[] = {
        [UNSPOOL_END_ROOT] = "complete",
        [UNSPOOL_END_TRUNCATED] = "truncated",
        [UNSPOOL_END_FILE_MISSING] = "file missing",
        [UNSPOOL_END_FILE_MISMATCH] = "file of another build",
        [UNSPOOL_END_NO_RULE] = "no rule",
        [UNSPOOL_END_BAD_MEMORY] = "bad memory",
        [UNSPOOL_END_BROKEN_CHAIN] = "broken chain",
        [UNSPOOL_END_DEPTH_LIMIT] = "depth limit",
        [UNSPOOL_END_NOT_RECORDED] = "not recorded",
        [UNSPOOL_END_STACK_SWITCH] = "stack switch",
    };
    return (size_t)end < COUNT_OF(texts) && texts[end] ? texts[end] : "unknown";
}
