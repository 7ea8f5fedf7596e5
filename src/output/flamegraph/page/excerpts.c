#include "output/flamegraph/page/excerpts.h"

#include "output/source_text.h"

enum {
    CONTEXT_LINES = 3,
    MAX_LINES_FROM_DEFINITION = 300,
    MAX_WITHOUT_SOURCE = 200, /* each costs a pass over all rows */
    TAB_WIDTH = 4,
};

/* The lines that one sampled line brings along. */
struct surroundings {
    struct line_range range;
    bool starts_function;
};

static struct surroundings surroundings_of(const struct source_frame *frame, const struct source_file *source)
{
    const uint32_t line = frame->line;
    const uint32_t defined = frame->definition.file == frame->file ? frame->definition.line : 0;
    const bool starts_function = defined && line - defined <= MAX_LINES_FROM_DEFINITION;
    struct line_range range = {starts_function ? defined : MAX(line, CONTEXT_LINES + 1U) - CONTEXT_LINES,
                               line};
    while (range.last < line + CONTEXT_LINES && *source_file_line(source, range.last) != '}' &&
           source_file_line(source, range.last + 1))
        range.last++;
    return (struct surroundings){range, starts_function};
}

static int compare_starts(const void *first, const void *second)
{
    const struct surroundings *a = first, *b = second;
    return COMPARE(a->range.first, b->range.first);
}

static uint32_t add_line(struct texts *texts, const char *line)
{
    append_source_text(&texts->draft, line, TAB_WIDTH);
    return texts_take(texts);
}

/* An inlined function comes once for each that it is in, and its excerpt grows. */
static void add_excerpt(struct excerpts *excerpts, const struct listed_file *file, struct line_range range)
{
    struct texts *texts = &excerpts->texts;
    const uint32_t start[] = {texts_add_printable(texts, file->path), range.first};
    const uint32_t number = intern(&excerpts->starts, start, sizeof start);
    if (number == excerpts->list.count) {
        const uint32_t doubt = texts_add_printable(texts, file->source.doubt ? file->source.doubt : "");
        array_push(&excerpts->list, (struct excerpt){start[0], doubt, .first_line = range.first});
    }
    struct excerpt *excerpt = &excerpts->list.items[number];
    for (uint32_t line = range.first + (uint32_t)excerpt->lines.count; line <= range.last; line++)
        array_push(&excerpt->lines, add_line(texts, source_file_line(&file->source, line)));
}

static void add_file(struct excerpts *excerpts, const struct listing *listing, const struct listed_file *file)
{
    ARRAY(struct surroundings) all = {0};
    array_for_each (instruction, &listing->instructions)
        for (size_t i = 0; i < instruction->frame_count; i++)
            if (instruction->frames[i].file == file->path &&
                source_file_line(&file->source, instruction->frames[i].line))
                array_push(&all, surroundings_of(&instruction->frames[i], &file->source));
    array_sort(&all, compare_starts);
    struct line_range open = {0};
    array_for_each (each, &all) {
        if (!open.first || each->starts_function || each->range.first > open.last + 1)
            open = each->range;
        open.last = MAX(open.last, each->range.last);
        add_excerpt(excerpts, file, open);
    }
    array_deinit(&all);
}

/* True if its own source was found. `missing` is the first file that was not, or stays null. */
static bool add_listing(struct excerpts *excerpts, const struct listing *listing, char **missing,
                        struct warnings *warnings)
{
    array_for_each (file, &listing->files) {
        if (file->source.doubt)
            warnings_add(warnings, "%s %s", file->source.found_at, file->source.doubt);
        if (file->source.state == SOURCE_MISSING && !*missing)
            *missing = copy_string(file->path);
        if (file->source.state > SOURCE_DIFFERS)
            add_file(excerpts, listing, file);
    }
    return listing->files.count && listing->files.items[0].source.state > SOURCE_DIFFERS;
}

void excerpts_collect(struct excerpts *excerpts, const struct tally *tally, struct annotate_options options,
                      size_t wanted, struct warnings *warnings)
{
    struct error error; /* only several recordings or a disassembler could cause one */
    options.without_instructions = true;
    struct annotator *annotator = annotator_create(tally, &options, warnings, &error);
    const struct sampled_functions *functions = annotator_functions(annotator);
    char *missing = NULL;
    size_t found = 0;
    for (size_t i = 0; i < functions->hottest.count && found < wanted && i - found < MAX_WITHOUT_SOURCE;
         i++) {
        struct listing listing;
        if (listing_init(&listing, annotator, functions->hottest.items[i], &error))
            found += add_listing(excerpts, &listing, &missing, warnings);
        listing_deinit(&listing);
    }
    if (missing)
        warnings_add(warnings, "cannot find %s; --source-map or --source-dir tells where it is", missing);
    if (!excerpts->list.count)
        warnings_add(warnings, "the page holds no source: none was found for the hottest functions");
    free(missing);
    annotator_destroy(annotator);
}

void excerpts_deinit(struct excerpts *excerpts)
{
    array_for_each (excerpt, &excerpts->list)
        array_deinit(&excerpt->lines);
    array_deinit(&excerpts->list);
    interner_deinit(&excerpts->starts);
    texts_deinit(&excerpts->texts);
}

void excerpts_write(const struct excerpts *excerpts, struct json *json)
{
    array_for_each (excerpt, &excerpts->list) {
        json_begin_object(json, NULL);
        json_string(json, "file", texts_get(&excerpts->texts, excerpt->file));
        json_string(json, "doubt", texts_get(&excerpts->texts, excerpt->doubt));
        json_unsigned(json, "firstLine", excerpt->first_line);
        json_begin_array(json, "lines");
        array_for_each (line, &excerpt->lines)
            json_string(json, NULL, texts_get(&excerpts->texts, *line));
        json_end_array(json);
        json_end_object(json);
    }
}
