#include "output/report/rows.h"

#include "output/frame_text.h"
#include "output/summary.h"

bool report_has_key(const struct report_options *options, enum sort_key key)
{
    for (size_t i = 0; i < options->key_count; i++) {
        if (options->keys[i] == key)
            return true;
    }
    return false;
}

static bool is_own_source(const char *file)
{
    static const char *const foreign[] = {
        "/usr/include/", "/usr/local/include/", "/usr/lib/",       "/include/c++/",
        "/lib/clang/",   "/lib/gcc/",           "/rustc/",         "/.cargo/registry/",
        "/rust/deps/",   "/sysdeps/",           "/usr/src/debug/",
    };
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        if (strstr(file, foreign[i]))
            return false;
    }
    return true;
}

static bool is_own_code(const struct named_frame *frame)
{
    if (!frame->binary || !frame->file || frame->origin == ORIGIN_KERNEL)
        return false;
    const char *path = frame->binary->path;
    const bool is_system_library = frame->origin == ORIGIN_LIBRARY &&
                                   (strncmp(path, "/usr/lib", 8) == 0 || strncmp(path, "/lib", 4) == 0);
    return !is_system_library && is_own_source(frame->file);
}

/* Takes the draft as a cell's text, or drops it if the report has no such column. */
static void take_cell(struct rows *rows, enum sort_key key, struct cells *cells)
{
    if (!report_has_key(rows->options, key))
        rows->texts.draft.size = 0;
    cells->text[key] = texts_take(&rows->texts);
}

static uint32_t label_thread(void *context, const struct tally_thread *thread)
{
    struct rows *rows = context;
    struct buffer *draft = &rows->texts.draft;
    struct cells cells = {0};
    buffer_append_printable(draft, thread->host && *thread->host ? thread->host : "[unknown]");
    take_cell(rows, KEY_HOST, &cells);
    buffer_append_printable(draft, thread->part ? thread->part : "");
    take_cell(rows, KEY_RECORDING, &cells);
    append_comm(draft, thread->comm);
    take_cell(rows, KEY_COMM, &cells);
    buffer_printf(draft, "%d", thread->pid);
    take_cell(rows, KEY_PID, &cells);
    buffer_printf(draft, "%d:", thread->tid);
    append_comm(draft, thread->comm);
    take_cell(rows, KEY_TID, &cells);
    if (thread->cpu < 0)
        buffer_append_char(draft, '-');
    else
        buffer_printf(draft, "%03d", thread->cpu);
    take_cell(rows, KEY_CPU, &cells);
    return intern(&rows->cells, &cells, sizeof cells);
}

static uint32_t label_frame(void *context, const struct named_frame *frame)
{
    struct rows *rows = context;
    struct buffer *draft = &rows->texts.draft;
    struct cells cells = {0};
    const bool names_marker = !frame->binary && !report_has_key(rows->options, KEY_SYM);
    buffer_append_printable(draft, frame->binary  ? binary_short_name(frame->binary)
                                   : names_marker ? frame->function
                                                  : "-");
    take_cell(rows, KEY_DSO, &cells);
    append_source_line(draft, frame);
    take_cell(rows, KEY_SRCLINE, &cells);
    append_function(draft, frame, !rows->options->full_names);
    const struct name_list *functions = &rows->options->functions;
    bool is_chosen_function =
        name_list_admits(functions, buffer_string(draft)) || name_list_admits(functions, frame->linkage_name);
    const char *suffix = namesakes_suffix(&rows->namesakes, frame);
    buffer_append_string(draft, suffix);
    is_chosen_function |= name_list_admits(functions, buffer_string(draft));
    take_cell(rows, KEY_SYM, &cells);
    append_function(draft, frame, !rows->options->full_names);
    buffer_append_string(draft, suffix);
    append_source_note(draft, frame);

    array_push(&rows->frames,
               (struct report_frame){
                   .cells = intern(&rows->cells, &cells, sizeof cells),
                   .graph_text = texts_take(&rows->texts),
                   .is_inlined = frame->is_inlined,
                   .is_inferred = frame->is_inferred,
                   .in_kernel = frame->origin == ORIGIN_KERNEL,
                   .makes_row =
                       is_chosen_function && name_list_admits_binary(&rows->options->binaries, frame->binary),
                   .is_own_code = is_own_code(frame),
               });
    return (uint32_t)rows->frames.count - 1;
}

static struct report_row *row_at(struct rows *rows, const struct call_path *path, size_t position)
{
    const struct report_frame *frame = &rows->frames.items[path->labels[position]];
    const uint64_t key = (uint64_t)path->labels[0] << 32 | frame->cells;
    const size_t number = (size_t)table_get(&rows->numbers, key);
    if (number)
        return &rows->list.items[number - 1];

    const struct cells *of_thread = interned(&rows->cells, path->labels[0]);
    const struct cells *of_frame = interned(&rows->cells, frame->cells);
    struct report_row row = {.in_kernel = frame->in_kernel};
    for (size_t i = 0; i < KEY_COUNT; i++)
        row.cells.text[i] = of_thread->text[i] | of_frame->text[i];
    array_push(&rows->list, row);
    table_put(&rows->numbers, key, rows->list.count);
    return &rows->list.items[rows->list.count - 1];
}

static void weigh_path(struct rows *rows, uint32_t number)
{
    const struct call_path *path = &rows->paths.list.items[number];
    for (size_t position = 1; position < path->count; position++) {
        const struct report_frame *frame = &rows->frames.items[path->labels[position]];
        if (!frame->makes_row)
            continue;
        struct report_row *row = row_at(rows, path, position);
        row->was_called |= !frame->is_inlined;
        row->was_seen |= !frame->is_inferred;
        if (row->last_path != number + 1)
            row->children = add_weights(row->children, path->weight);
        row->last_path = number + 1;
        if (position + 1 == path->count) {
            row->self = add_weights(row->self, path->weight);
            row->samples += path->samples;
        }
    }
}

/* A recursive function's graph starts at the occurrence from which it shows the most. */
static void note_occurrences(struct rows *rows, uint32_t number)
{
    const struct call_path *path = &rows->paths.list.items[number];
    const bool by_children = rows->options->by_children;
    const bool from_root = by_children && rows->options->graph == GRAPH_DOWNWARDS;
    for (size_t step = 1; step < (by_children ? path->count : 2); step++) {
        const size_t position = from_root ? step : path->count - step;
        if (!rows->frames.items[path->labels[position]].makes_row)
            continue;
        struct report_row *row = row_at(rows, path, position);
        if (row->has_graph && row->last_path != number + 1)
            array_push(&row->occurrences, (struct occurrence){number, (uint32_t)position});
        row->last_path = number + 1;
    }
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct rows *rows = context;
    const struct report_row *a = first, *b = second;
    const int by_self = COMPARE(b->self, a->self), by_children = COMPARE(b->children, a->children);
    int order = rows->options->by_children ? by_children * 2 + by_self : by_self * 2 + by_children;
    for (size_t i = 0; !order && i < KEY_COUNT; i++)
        order = strcmp(texts_get(&rows->texts, a->cells.text[i]), texts_get(&rows->texts, b->cells.text[i]));
    return order;
}

void rows_init(struct rows *rows, const struct tally *tally, struct names *names,
               const struct report_options *options)
{
    *rows = (struct rows){.options = options, .total = tally->weight};
    texts_take(&rows->texts);
    array_for_each (row, &tally->rows)
        store_stack(tally->store, row->stack);
    namesakes_find(&rows->namesakes, names);
    paths_build(&rows->paths, tally, names, &(struct labeller){label_thread, label_frame, rows});
    for (uint32_t i = 0; i < rows->paths.list.count; i++)
        weigh_path(rows, i);

    array_for_each (row, &rows->list) {
        const double share = percent_of(options->by_children ? row->children : row->self, rows->total);
        row->has_graph = share >= options->graph_limit;
        row->last_path = 0;
    }
    for (uint32_t i = 0; options->graph != GRAPH_NONE && i < rows->paths.list.count; i++)
        note_occurrences(rows, i);
    table_deinit(&rows->numbers);
    array_sort_with(&rows->list, compare_rows, rows);
}

uint32_t rows_next_position(const struct rows *rows, const struct call_path *path, uint32_t position)
{
    const enum graph_kind kind = rows->options->graph;
    if (kind == GRAPH_DOWNWARDS)
        return position + 1 < path->count ? position + 1 : 0;
    const struct report_frame *frame = &rows->frames.items[path->labels[position]];
    return kind == GRAPH_TO_OWN_CODE && frame->is_own_code && !frame->is_inlined ? 0 : position - 1;
}

void rows_deinit(struct rows *rows)
{
    array_for_each (row, &rows->list)
        array_deinit(&row->occurrences);
    array_deinit(&rows->list);
    array_deinit(&rows->frames);
    paths_deinit(&rows->paths);
    namesakes_deinit(&rows->namesakes);
    interner_deinit(&rows->cells);
    texts_deinit(&rows->texts);
}
