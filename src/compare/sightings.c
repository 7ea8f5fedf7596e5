#include "compare/sightings.h"

#include "base/file.h"
#include "compare/stack_keys.h"
#include "profile/stable_names.h"
#include "symbol/demangle.h"

/* What is known of one recording while it is added. */
struct reader {
    struct comparison *comparison;
    enum side side;
    struct table binaries;  /* by pointer: the seen binary plus one */
    struct table languages; /* for language_remembered() */
    ARRAY(uint32_t) frames; /* by named frame: the seen one plus one */
    struct buffer text;
};

static const char *keep_text(struct reader *reader)
{
    const char *text = intern_string(&reader->comparison->strings, buffer_string(&reader->text));
    reader->text.size = 0;
    return text;
}

static uint32_t see_binary(struct reader *reader, const struct named_binary *binary)
{
    struct sightings *sightings = reader->comparison->sightings;
    append_stable_binary_name(&reader->text, binary_short_name(binary));
    const char *stable_name = keep_text(reader);
    const uintptr_t key[] = {reader->side, (uintptr_t)stable_name};
    const uint32_t number = intern(&sightings->binary_keys, key, sizeof key);
    const struct build_id id = binary ? binary->build_id : (struct build_id){0};
    if (number == sightings->binaries.count) {
        const char *name = intern_string(&reader->comparison->strings, binary_short_name(binary));
        array_push(&sightings->binaries,
                   (struct seen_binary){reader->side, stable_name, name, .build_id = id});
    } else if (!build_id_matches(&sightings->binaries.items[number].build_id, &id)) {
        sightings->binaries.items[number].build_id = (struct build_id){0};
    }
    return number;
}

static void name_frame(struct reader *reader, const struct named_frame *frame, enum language language,
                       struct seen_frame *seen)
{
    /* A runtime's names for its code are free text. */
    const struct span name = frame->has_name && frame->origin != ORIGIN_JIT
                                 ? stable_function_name(frame->function, language)
                                 : span_of_string(frame->function);
    buffer_append(&reader->text, name.data, name.size);
    seen->name = keep_text(reader);
    seen->is_outlined_part = name.size < strlen(frame->linkage_name) && is_outlined_part(frame->linkage_name);
    demangle_parameters(frame->linkage_name, &reader->text);
    seen->parameters = reader->text.size ? keep_text(reader) : NULL;
    if (frame->definition.file && !is_unique_in_program(frame->linkage_name))
        seen->file = intern_string(&reader->comparison->strings, path_name(frame->definition.file));
}

static uint32_t see_frame(struct reader *reader, const struct named_frame *frame)
{
    uint64_t known = table_get(&reader->binaries, (uintptr_t)frame->binary);
    if (!known) {
        known = see_binary(reader, frame->binary) + 1;
        table_put(&reader->binaries, (uintptr_t)frame->binary, known);
    }
    struct seen_frame seen;
    memset(&seen, 0, sizeof seen);
    seen.binary = (uint32_t)known - 1;
    seen.origin = frame->origin;
    seen.has_name = frame->has_name || frame->origin == ORIGIN_NONE;
    seen.is_inlined = frame->is_inlined;
    const enum language language =
        frame->binary ? language_remembered(&reader->languages, frame->binary->open) : LANGUAGE_C;
    name_frame(reader, frame, language, &seen);
    struct sightings *sightings = reader->comparison->sightings;
    sightings->binaries.items[seen.binary].knows_inlining |= frame->is_inlined || frame->definition.line;
    return intern(&sightings->frames, &seen, sizeof seen);
}

void sightings_add(struct comparison *comparison, struct run *run, const struct tally *tally)
{
    if (!comparison->sightings)
        comparison->sightings = allocate(1, sizeof *comparison->sightings);
    struct reader reader = {.comparison = comparison, .side = run->side};
    ARRAY(uint32_t) stack = {0};
    array_for_each (row, &tally->rows) {
        const struct frame_numbers frames = tally_frames(tally, row);
        stack.count = 0;
        for (size_t i = 0; i < frames.count; i++) {
            array_extend(&reader.frames, (size_t)frames.items[i] + 1);
            uint32_t *known = &reader.frames.items[frames.items[i]];
            if (!*known)
                *known = see_frame(&reader, names_frame(store_names(tally->store), frames.items[i])) + 1;
            array_push(&stack, *known - 1);
            const struct seen_frame *seen = seen_frame(comparison->sightings, *known - 1);
            struct seen_binary *binary = &comparison->sightings->binaries.items[seen->binary];
            binary->weight += seen->is_inlined ? 0 : (double)row->samples;
            binary->unnamed_weight += seen->has_name || seen->is_inlined ? 0 : (double)row->samples;
        }
        const uint32_t number = intern(&comparison->stack_keys, stack.items, stack.count * sizeof(uint32_t));
        array_push(&run->rows, (struct run_row){number, row->weight, row->samples});
    }
    merge_rows(run);
    array_deinit(&stack);
    table_deinit(&reader.binaries);
    table_deinit(&reader.languages);
    array_deinit(&reader.frames);
    buffer_deinit(&reader.text);
}

void sightings_destroy(struct sightings *sightings)
{
    if (!sightings)
        return;
    array_deinit(&sightings->binaries);
    interner_deinit(&sightings->binary_keys);
    interner_deinit(&sightings->frames);
    free(sightings);
}
