#include "annotate/annotator.h"

#include <sys/stat.h>

static bool has_line(const struct source_frame *frame)
{
    return frame->file && frame->line;
}

/* The symbolizer keeps one copy of each path. */
const struct listed_file *listing_file(const struct listing *listing, const struct source_frame *frame)
{
    array_for_each (file, &listing->files)
        if (has_line(frame) && file->path == frame->file)
            return file;
    return NULL;
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(((const struct listed_line *)a)->number, ((const struct listed_line *)b)->number);
}

struct listed_line *find_listed_line(const struct listing *listing, const struct source_frame *frame)
{
    const struct listed_file *file = listing_file(listing, frame);
    return file ? bsearch(&(struct listed_line){.number = frame->line}, file->lines.items, file->lines.count,
                          sizeof *file->lines.items, compare_lines)
                : NULL;
}

static void keep_distinct_lines(struct listed_file *file)
{
    array_sort(&file->lines, compare_lines);
    size_t kept = 0;
    array_for_each (line, &file->lines)
        if (!kept || file->lines.items[kept - 1].number != line->number)
            file->lines.items[kept++] = *line;
    file->lines.count = kept;
}

/* A copy of a binary is younger than the build, and so is a recording of it. */
static struct timespec built_by(const struct annotator *annotator, struct binary *binary)
{
    const struct elf_image *code = binary_code(binary), *debug = binary_debug_file(binary);
    const char *paths[] = {code ? code->path : NULL, debug ? debug->path : NULL,
                           annotator->tally->recording.name};
    struct timespec earliest = {0};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        if (paths[i] && stat(paths[i], &status) == 0 && S_ISREG(status.st_mode) &&
            (!earliest.tv_sec || status.st_mtim.tv_sec < earliest.tv_sec))
            earliest = status.st_mtim;
    }
    return earliest;
}

/* `offset` is that of an instruction from the file. */
static void find_source(const struct listing *listing, const struct annotator *annotator,
                        struct listed_file *file, uint64_t offset)
{
    struct binary *binary = listing->function->frame->binary->open;
    uint32_t *numbers = allocate(file->lines.count, sizeof *numbers);
    for (size_t i = 0; i < file->lines.count; i++)
        numbers[i] = file->lines.items[i].number;
    const struct definition *definition = &listing->function->frame->definition;
    const struct source_evidence evidence = {
        .path = file->path,
        .binary = binary,
        .md5 = symbolizer_source_md5(annotator->symbolizer, binary, offset, file->path),
        .built_by = built_by(annotator, binary),
        .code_lines = numbers,
        /* A runtime's lines are less exact than a compiler's. */
        .code_line_count = binary->recorded.kind == BINARY_ANONYMOUS ? 0 : file->lines.count,
        .function = listing->function->name,
        .function_line = definition->file && strcmp(definition->file, file->path) == 0 ? definition->line : 0,
    };
    source_file_find(&file->source, &annotator->options->search, &evidence);
    free(numbers);
}

static void find_own_lines(struct listing *listing)
{
    struct line_range *own = &listing->own_lines;
    array_for_each (instruction, &listing->instructions) {
        const struct source_frame *frame = &instruction->frames[instruction->frame_count - 1];
        if (!has_line(frame) || frame->file != listing->files.items[0].path)
            continue;
        const uint32_t defined = frame->definition.file == frame->file ? frame->definition.line : 0;
        if (frame->line < defined) /* from a macro, or from code whose inlining was not described */
            continue;
        own->first = defined ? defined : own->last ? MIN(own->first, frame->line) : frame->line;
        own->last = MAX(own->last, frame->line);
    }
}

void list_files(struct listing *listing, const struct annotator *annotator, const uint64_t *offsets)
{
    ARRAY(uint64_t) first_offsets = {0};
    array_for_each (instruction, &listing->instructions) {
        for (size_t i = instruction->frame_count; i--;) {
            const struct source_frame *frame = &instruction->frames[i];
            if (!has_line(frame))
                continue;
            const struct listed_file *known = listing_file(listing, frame);
            const size_t index = known ? (size_t)(known - listing->files.items) : listing->files.count;
            if (!known) {
                array_push(&listing->files, (struct listed_file){.path = frame->file});
                array_push(&first_offsets, offsets[instruction - listing->instructions.items]);
            }
            array_push(&listing->files.items[index].lines, (struct listed_line){.number = frame->line});
        }
    }
    for (size_t i = 0; i < first_offsets.count; i++) {
        keep_distinct_lines(&listing->files.items[i]);
        if (!annotator->options->without_source)
            find_source(listing, annotator, &listing->files.items[i], first_offsets.items[i]);
    }
    find_own_lines(listing);
    array_deinit(&first_offsets);
}
