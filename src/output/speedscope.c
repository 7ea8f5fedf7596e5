#include "output/speedscope.h"

#include "base/file.h"
#include "output/frame_text.h"
#include "output/json.h"
#include "output/summary.h"
#include "output/texts.h"
#include "profile/paths.h"

struct shared_frame {
    uint32_t name, file; /* texts; zero is the empty one */
    uint32_t line;
};

struct thread_total {
    const struct tally_thread *identity;
    uint64_t weight;
};

struct document {
    struct texts texts;
    struct interner frames;
    ARRAY(struct thread_total) threads;
    struct paths paths;
    struct json json;
    const char *unit;
};

static uint32_t label_thread(void *context, const struct tally_thread *thread)
{
    struct document *document = context;
    array_push(&document->threads, (struct thread_total){.identity = thread});
    return (uint32_t)document->threads.count - 1;
}

static uint32_t label_frame(void *context, const struct named_frame *frame)
{
    struct document *document = context;
    append_function(&document->texts.draft, frame, false);
    buffer_append_string(&document->texts.draft, frame->is_inferred ? " (inferred)" : "");
    struct shared_frame shared = {.name = texts_take(&document->texts), .line = frame->line};
    const char *binary = frame->binary ? binary_short_name(frame->binary) : "";
    shared.file = texts_add_printable(&document->texts, frame->file ? frame->file : binary);
    return intern(&document->frames, &shared, sizeof shared);
}

/* The heaviest thread first. Within one, like stacks together: speedscope draws them in this order. */
static int compare_paths(const void *first, const void *second, void *context)
{
    const struct thread_total *threads = context;
    const struct call_path *a = first, *b = second;
    const uint64_t x = threads[a->labels[0]].weight, y = threads[b->labels[0]].weight;
    const size_t at = paths_diverge(a, b);
    if (x != y)
        return COMPARE(y, x);
    return a->labels[at] != b->labels[at] ? COMPARE(a->labels[at], b->labels[at])
                                          : COMPARE(a->count, b->count);
}

static void write_frames(struct document *document)
{
    struct json *json = &document->json;
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    for (uint32_t i = 0; i < document->frames.keys.count; i++) {
        const struct shared_frame *frame = interned(&document->frames, i);
        json_begin_object(json, NULL);
        json_string(json, "name", texts_get(&document->texts, frame->name));
        if (frame->file)
            json_string(json, "file", texts_get(&document->texts, frame->file));
        if (frame->line)
            json_unsigned(json, "line", frame->line);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_thread(struct document *document, const struct call_path *paths, size_t count,
                         struct sink *sink)
{
    const struct thread_total *thread = &document->threads.items[paths->labels[0]];
    struct json *json = &document->json;
    append_part(&document->texts.draft, thread->identity);
    append_comm(&document->texts.draft, thread->identity->comm);
    buffer_printf(&document->texts.draft, " %d/%d", thread->identity->pid, thread->identity->tid);
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    json_string(json, "name", texts_get(&document->texts, texts_take(&document->texts)));
    json_string(json, "unit", document->unit);
    json_unsigned(json, "startValue", 0);
    json_unsigned(json, "endValue", thread->weight);
    json_begin_array(json, "samples");
    for (size_t i = 0; i < count && sink_drain(sink); i++) {
        json_begin_array(json, NULL);
        for (size_t j = 1; j < paths[i].count; j++)
            json_unsigned(json, NULL, paths[i].labels[j]);
        json_end_array(json);
    }
    json_end_array(json);
    json_begin_array(json, "weights");
    for (size_t i = 0; i < count; i++)
        json_unsigned(json, NULL, paths[i].weight);
    json_end_array(json);
    json_end_object(json);
}

static void write_document(struct document *document, const struct tally *tally, struct sink *sink)
{
    struct json *json = &document->json;
    struct texts *texts = &document->texts;
    buffer_printf(&texts->draft, "%s: ", path_name(tally->recording.name));
    summary_append_totals(&texts->draft, tally);
    json_begin_object(json, NULL);
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "exporter", "unspool");
    json_string(json, "name", texts_get(texts, texts_take(texts)));
    json_unsigned(json, "activeProfileIndex", 0);
    write_frames(document);
    json_begin_array(json, "profiles");
    const struct call_path *paths = document->paths.list.items;
    for (size_t start = 0, end = 0; start < document->paths.list.count; start = end) {
        while (end < document->paths.list.count && paths[end].labels[0] == paths[start].labels[0])
            end++;
        write_thread(document, paths + start, end - start, sink);
    }
    json_end_array(json);
    json_end_object(json);
}

void speedscope_write(const struct tally *tally, struct sink *sink)
{
    const bool is_time = tally_counts_time(tally);
    struct document document = {.json = {.out = &sink->buffer}, .unit = is_time ? "nanoseconds" : "none"};
    texts_take(&document.texts);
    paths_build(&document.paths, tally, &(struct labeller){label_thread, label_frame, &document});
    array_for_each (path, &document.paths.list) {
        struct thread_total *thread = &document.threads.items[path->labels[0]];
        thread->weight = add_weights(thread->weight, path->weight);
    }
    array_sort_with(&document.paths.list, compare_paths, document.threads.items);
    write_document(&document, tally, sink);

    paths_deinit(&document.paths);
    array_deinit(&document.threads);
    interner_deinit(&document.frames);
    texts_deinit(&document.texts);
}
