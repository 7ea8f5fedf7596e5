#include "output/folded.h"

#include "output/frame_text.h"
#include "output/texts.h"
#include "profile/paths.h"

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
    const struct interner *labels = context;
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

static void append_line(struct buffer *out, const struct call_path *path, const struct interner *labels)
{
    for (size_t i = 0; i < path->count; i++) {
        const struct span label = labels->keys.items[path->labels[i]];
        buffer_append(out, label.data, label.size);
        buffer_append_char(out, separator_after(path, i));
    }
    buffer_append_number(out, path->weight, 10, 0, 0);
    buffer_append_char(out, '\n');
}

void folded_write(const struct tally *tally, struct names *names, struct sink *sink)
{
    struct texts labels = {0};
    struct paths paths = {0};
    paths_build(&paths, tally, names, &(struct labeller){label_thread, label_frame, &labels});
    array_sort_with(&paths.list, compare_paths, &labels.table);
    for (size_t i = 0; i < paths.list.count && sink_drain(sink); i++)
        append_line(&sink->buffer, &paths.list.items[i], &labels.table);
    paths_deinit(&paths);
    texts_deinit(&labels);
}
