#include "output/folded.h"

#include "output/frame_text.h"
#include "output/texts.h"
#include "profile/paths.h"

struct folded_text {
    struct texts labels;
    struct sink *sink;
};

/* The format has no escapes, so the separator becomes a colon, as with other tools that write it. */
static void hide_separators(struct buffer *text, size_t start)
{
    for (size_t i = start; i < text->size; i++) {
        if (text->data[i] == ';')
            text->data[i] = ':';
    }
}

static uint32_t label_thread(void *context, const struct tally_thread *thread)
{
    struct texts *labels = context;
    if (thread->part) {
        buffer_append_printable(&labels->draft, thread->part);
        hide_separators(&labels->draft, 0);
        buffer_append_char(&labels->draft, ';');
    }
    const size_t start = labels->draft.size;
    append_comm(&labels->draft, thread->comm);
    hide_separators(&labels->draft, start);
    return texts_take(labels);
}

static uint32_t label_frame(void *context, const struct named_frame *frame)
{
    struct texts *labels = context;
    append_function(&labels->draft, frame, false);
    append_source_note(&labels->draft, frame);
    if (frame->origin == ORIGIN_KERNEL)
        buffer_append_string(&labels->draft, "_[k]");
    hide_separators(&labels->draft, 0);
    return texts_take(labels);
}

static char separator_after(const struct call_path *path, size_t position)
{
    return position + 1 < path->count ? ';' : ' ';
}

/* As their lines would compare. The lines themselves can be a thousand times as large, and are never kept. */
static int compare_paths(const void *first, const void *second, void *context)
{
    const struct interner *labels = &((const struct folded_text *)context)->labels.table;
    const struct call_path *a = first, *b = second;
    const size_t at = paths_diverge(a, b);
    const struct span x = labels->keys.items[a->labels[at]], y = labels->keys.items[b->labels[at]];
    const size_t common = MIN(x.size, y.size);
    int order = memcmp(x.data, y.data, common);
    if (!order) {
        order = (x.size > common ? x.data[common] : separator_after(a, at)) -
                (y.size > common ? y.data[common] : separator_after(b, at));
    }
    return order ? order : COMPARE(x.size, y.size);
}

static bool write_line(const struct call_path *path, void *context)
{
    const struct folded_text *folded = context;
    struct buffer *out = &folded->sink->buffer;
    for (size_t i = 0; i < path->count; i++) {
        const struct span label = folded->labels.table.keys.items[path->labels[i]];
        uint8_t *text = buffer_extend(out, label.size + 1);
        memcpy(text, label.data, label.size);
        text[label.size] = (uint8_t)separator_after(path, i);
    }
    buffer_append_number(out, path->weight, 10, 0, 0);
    buffer_append_char(out, '\n');
    return sink_drain(folded->sink);
}

void folded_write(const struct tally *tally, struct sink *sink)
{
    struct folded_text folded = {.sink = sink};
    paths_visit_sorted(tally, &(struct labeller){label_thread, label_frame, &folded.labels},
                       &(struct path_visitor){compare_paths, write_line, &folded});
    texts_deinit(&folded.labels);
}
