#include "output/folded.h"

#include "base/file.h"

/* A line is kept as the numbers of its labels: its text can be a thousand times as long. */
struct line {
    const uint32_t *labels;
    size_t count;
    uint64_t weight;
};

struct folder {
    struct names *names;
    struct interner labels, paths;
    ARRAY(uint32_t) frame_labels, thread_labels; /* label plus one */
    ARRAY(uint32_t) path;
    ARRAY(struct line) lines; /* by the number of the path */
    struct buffer text;
};

/* The format has no escapes, so the separator becomes a colon, as with other tools that write it. */
static uint32_t take_label(struct folder *folder)
{
    struct buffer *text = &folder->text;
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] == ';')
            text->data[i] = ':';
    }
    const uint32_t label = intern(&folder->labels, text->data, text->size);
    text->size = 0;
    return label;
}

static uint32_t label_frame(struct folder *folder, uint32_t number)
{
    array_extend(&folder->frame_labels, (size_t)number + 1);
    uint32_t *known = &folder->frame_labels.items[number];
    if (UNLIKELY(!*known)) {
        const struct named_frame *frame = names_frame(folder->names, number);
        buffer_append_printable(&folder->text, frame->function);
        if (frame->file) {
            buffer_append_string(&folder->text, " (");
            buffer_append_printable(&folder->text, path_name(frame->file));
            buffer_printf(&folder->text, ":%u)", frame->line);
        }
        if (frame->origin == ORIGIN_KERNEL)
            buffer_append_string(&folder->text, "_[k]");
        *known = take_label(folder) + 1;
    }
    return *known - 1;
}

static uint32_t label_thread(struct folder *folder, const struct tally *tally, uint32_t thread)
{
    array_extend(&folder->thread_labels, (size_t)thread + 1);
    uint32_t *known = &folder->thread_labels.items[thread];
    if (!*known) {
        const char *comm = tally_thread(tally, thread)->comm;
        buffer_append_printable(&folder->text, *comm ? comm : "[unknown]");
        *known = take_label(folder) + 1;
    }
    return *known - 1;
}

static void add_row(struct folder *folder, const struct tally *tally, const struct tally_row *row)
{
    const struct frame_numbers frames = names_of_stack(folder->names, tally->event, row->stack);
    const size_t count = frames.count + 1;
    array_extend(&folder->path, count);
    uint32_t *path = folder->path.items;
    path[0] = label_thread(folder, tally, row->thread);
    for (size_t i = 0; i < frames.count; i++)
        path[i + 1] = label_frame(folder, frames.items[i]);

    const uint32_t number = intern(&folder->paths, path, count * sizeof *path);
    if (number == folder->lines.count)
        array_push(&folder->lines, (struct line){interned(&folder->paths, number), count, 0});
    struct line *line = &folder->lines.items[number];
    line->weight = add_weights(line->weight, row->weight);
}

static char separator_after(const struct line *line, size_t index)
{
    return index + 1 < line->count ? ';' : ' ';
}

/* As their texts would compare; only the first labels that differ are looked at. */
static int compare_lines(const void *first, const void *second, void *context)
{
    const struct interner *labels = context;
    const struct line *a = first, *b = second;
    const size_t last = MIN(a->count, b->count) - 1;
    size_t i = 0;
    while (i < last && a->labels[i] == b->labels[i])
        i++;
    const struct span x = labels->keys.items[a->labels[i]], y = labels->keys.items[b->labels[i]];
    const size_t common = MIN(x.size, y.size);
    int order = memcmp(x.data, y.data, common);
    if (!order) {
        order = (x.size > common ? x.data[common] : separator_after(a, i)) -
                (y.size > common ? y.data[common] : separator_after(b, i));
    }
    return order ? order : COMPARE(x.size, y.size);
}

static void write_lines(const struct folder *folder, struct sink *sink)
{
    for (size_t number = 0; number < folder->lines.count; number++) {
        const struct line *line = &folder->lines.items[number];
        for (size_t i = 0; i < line->count; i++) {
            const struct span label = folder->labels.keys.items[line->labels[i]];
            buffer_append(&sink->buffer, label.data, label.size);
            buffer_append_char(&sink->buffer, separator_after(line, i));
        }
        buffer_append_number(&sink->buffer, line->weight, 10, 0, 0);
        buffer_append_char(&sink->buffer, '\n');
        if (!sink_drain(sink))
            return;
    }
}

void folded_write(const struct tally *tally, struct names *names, struct sink *sink)
{
    struct folder folder = {.names = names};
    for (size_t i = 0; i < tally->rows.count; i++)
        add_row(&folder, tally, &tally->rows.items[i]);
    if (folder.lines.count)
        qsort_r(folder.lines.items, folder.lines.count, sizeof(struct line), compare_lines, &folder.labels);
    write_lines(&folder, sink);

    interner_deinit(&folder.labels);
    interner_deinit(&folder.paths);
    array_deinit(&folder.frame_labels);
    array_deinit(&folder.thread_labels);
    array_deinit(&folder.path);
    array_deinit(&folder.lines);
    buffer_deinit(&folder.text);
}
