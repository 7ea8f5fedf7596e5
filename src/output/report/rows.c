#include "output/report/rows.h"

void rows_begin(struct rows *rows, const struct report_options *options, size_t events, bool has_call_graphs)
{
    *rows = (struct rows){.options = options, .has_call_graphs = has_call_graphs};
    array_extend(&rows->totals, events);
}

static uint64_t key_of(uint32_t stack_cells, const struct report_frame *frame)
{
    return (uint64_t)stack_cells << 32 | frame->cells;
}

static struct report_row *row_at(struct rows *rows, const struct call_path *path, size_t position)
{
    const struct report_frame *frame = rows_frame(rows, path, position);
    const uint64_t key = key_of(path->labels[0], frame);
    const size_t number = (size_t)table_get(&rows->numbers, key);
    if (number)
        return &rows->list.items[number - 1];

    const struct cells *of_stack = interned(&rows->labels.cells, path->labels[0]);
    const struct cells *of_frame = interned(&rows->labels.cells, frame->cells);
    struct report_row row = {.figures =
                                 arena_allocate(&rows->arena, rows->totals.count * sizeof *row.figures),
                             .thread = rows->threads.items[path->labels[0]],
                             .frame = path->labels[position],
                             .stack_cells = path->labels[0]};
    for (size_t i = 0; i < KEY_COUNT; i++)
        row.cells.text[i] = of_stack->text[i] | of_frame->text[i];
    array_push(&rows->list, row);
    table_put(&rows->numbers, key, rows->list.count);
    return &rows->list.items[rows->list.count - 1];
}

void figures_add_self(struct figures *figures, const struct rows *rows, const struct call_path *path)
{
    figures->self = add_weights(figures->self, path->weight);
    figures->samples += path->samples;
    if (rows_frame(rows, path, path->count - 1)->in_kernel)
        figures->in_kernel = add_weights(figures->in_kernel, path->weight);
}

static void weigh_path(struct rows *rows, const struct call_path *path, size_t event)
{
    const size_t visit = ++rows->visits;
    for (size_t position = 1; position < path->count; position++) {
        const struct report_frame *frame = rows_frame(rows, path, position);
        if (!frame->makes_row)
            continue;
        struct report_row *row = row_at(rows, path, position);
        struct figures *figures = &row->figures[event];
        row->was_called |= !frame->is_inlined;
        row->was_seen |= !frame->is_inferred;
        if (row->last_visit != visit)
            figures->children = add_weights(figures->children, path->weight);
        row->last_visit = visit;
        if (position + 1 == path->count)
            figures_add_self(figures, rows, path);
    }
}

static bool is_hidden(const struct rows *rows, const struct report_stack *stack)
{
    const struct hidden_samples *hidden = &rows->options->hidden;
    const struct named_frame *sampled =
        rows->labels.named.list.items[stack->frames.items[stack->frames.count - 1]];
    return (hidden->unnamed && !sampled->has_name) ||
           (sampled->origin == ORIGIN_KERNEL ? hidden->in_kernel : hidden->in_user_space) ||
           (hidden->of_other_threads && stack->thread->tid != hidden->tid);
}

/* The innermost frame that is a parent, or null. False if the stack makes no row. */
static bool inspect(const struct rows *rows, const struct call_path *path, const struct report_frame **parent)
{
    const struct report_options *options = rows->options;
    bool has_sought = !options->sought;
    *parent = NULL;
    for (size_t i = 1; (options->parents || options->sought) && i < path->count; i++) {
        const struct report_frame *frame = rows_frame(rows, path, i);
        has_sought |= frame->is_sought;
        *parent = frame->is_parent ? frame : *parent;
    }
    return has_sought && (*parent || !options->hides_orphans);
}

void rows_add(struct rows *rows, const struct report_stack *stack)
{
    if (is_hidden(rows, stack))
        return;
    rows->totals.items[stack->event] = add_weights(rows->totals.items[stack->event], stack->weight);
    array_extend(&rows->draft, stack->frames.count + 1);
    uint32_t *labels = rows->draft.items;
    for (size_t i = 0; i < stack->frames.count; i++)
        labels[i + 1] =
            labels_of_frame(&rows->labels, stack->frames.items[i], stack->places ? stack->places[i] : NULL);
    const struct call_path path = {labels, stack->frames.count + 1, stack->weight, stack->samples};
    const struct report_frame *parent;
    if (!inspect(rows, &path, &parent))
        return;
    labels[0] = labels_of_stack(&rows->labels, stack->thread, stack->time, parent);
    array_extend(&rows->threads, (size_t)labels[0] + 1);
    if (!rows->threads.items[labels[0]])
        rows->threads.items[labels[0]] = stack->thread;
    if (stack->event)
        weigh_path(rows, &path, stack->event);
    else
        paths_add(&rows->paths, path);
}

static int compare_figures(const struct figures *a, const struct figures *b, bool by_children)
{
    const int self = COMPARE(b->self, a->self), children = COMPARE(b->children, a->children);
    return by_children ? children * 2 + self : self * 2 + children;
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct rows *rows = context;
    const struct report_options *options = rows->options;
    const struct labels *labels = &rows->labels;
    const struct report_row *a = first, *b = second;
    int order = 0;
    for (size_t i = 0; !order && i < options->leading_keys; i++) {
        const enum field key = options->keys.items[i];
        order = strverscmp(labels_text(labels, a->cells.text[key]), labels_text(labels, b->cells.text[key]));
    }
    for (size_t i = 0; !order && i < rows->totals.count; i++)
        order = compare_figures(&a->figures[i], &b->figures[i], options->by_children);
    for (size_t i = 0; !order && i < KEY_COUNT; i++) {
        if (a->cells.text[i] != b->cells.text[i])
            order = strcmp(labels_text(labels, a->cells.text[i]), labels_text(labels, b->cells.text[i]));
    }
    return order;
}

void rows_finish(struct rows *rows)
{
    array_for_each (path, &rows->paths.list)
        weigh_path(rows, path, 0);
    array_sort_with(&rows->list, compare_rows, rows);
}

/* A recursive function's graph starts at the occurrence from which it shows the most. */
static void note_occurrences(struct rows *rows, uint32_t number)
{
    const struct call_path *path = &rows->paths.list.items[number];
    const bool has_children = rows->options->graphs_children;
    const bool from_root = has_children && rows->options->graph == GRAPH_DOWNWARDS;
    const size_t visit = ++rows->visits;
    for (size_t step = 1; step < (has_children ? path->count : 2); step++) {
        const size_t position = from_root ? step : path->count - step;
        const struct report_frame *frame = rows_frame(rows, path, position);
        struct report_row *row =
            frame->makes_row ? table_get_pointer(&rows->numbers, key_of(path->labels[0], frame)) : NULL;
        if (row && row->last_visit != visit) {
            array_push(&row->occurrences, (struct occurrence){number, (uint32_t)position});
            row->last_visit = visit;
        }
    }
}

void rows_find_occurrences(struct rows *rows)
{
    table_deinit(&rows->numbers);
    array_for_each (row, &rows->list) {
        array_deinit(&row->occurrences);
        if (row->has_graph)
            table_put_pointer(&rows->numbers,
                              key_of(row->stack_cells, &rows->labels.frames.items[row->frame]), row);
    }
    for (uint32_t i = 0; rows->numbers.count && i < rows->paths.list.count; i++)
        note_occurrences(rows, i);
}

uint32_t rows_next_position(const struct rows *rows, const struct call_path *path, uint32_t position)
{
    const enum graph_kind kind = rows->options->graph;
    if (kind == GRAPH_DOWNWARDS)
        return position + 1 < path->count ? position + 1 : 0;
    const struct report_frame *frame = rows_frame(rows, path, position);
    return kind == GRAPH_TO_OWN_CODE && frame->is_own_code && !frame->is_inlined ? 0 : position - 1;
}

void rows_deinit(struct rows *rows)
{
    array_for_each (row, &rows->list)
        array_deinit(&row->occurrences);
    array_deinit(&rows->list);
    array_deinit(&rows->totals);
    array_deinit(&rows->threads);
    array_deinit(&rows->draft);
    table_deinit(&rows->numbers);
    arena_deinit(&rows->arena);
    paths_deinit(&rows->paths);
    labels_deinit(&rows->labels);
}
