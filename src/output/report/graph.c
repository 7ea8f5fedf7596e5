/* No tree is built. A walker stands in each stack; at each step the walkers are sorted by the frame that they
 * reach, and only groups above the limit are followed. */
#include "output/report/graph.h"

#include "output/summary.h"

#define MARGIN "          "
#define FINISHED UINT32_MAX

enum {
    PERCENT_WIDTH = 6,
    NOTE_WIDTH = sizeof " (recursive)" - 1,
};

struct walker {
    uint32_t text; /* of the frame that it stands on, or FINISHED */
    uint32_t position;
    const struct call_path *path;
};

struct branch {
    struct walker *walkers;
    size_t count;
    uint64_t weight;
    bool is_inlined, is_inferred; /* in every stack */
    bool is_recursive;            /* it calls itself in some stack */
};

struct branches {
    ARRAY(struct branch) list;
};

struct graph {
    const struct rows *rows;
    struct pen *pen;
    struct buffer margin;
};

static const struct report_frame *frame_at(const struct graph *graph, const struct call_path *path,
                                           uint32_t position)
{
    return &graph->rows->frames.items[path->labels[position]];
}

static uint32_t next_position(const struct graph *graph, const struct walker *walker)
{
    return rows_next_position(graph->rows, walker->path, walker->position);
}

static uint32_t next_text(const struct graph *graph, const struct walker *walker)
{
    const uint32_t position = next_position(graph, walker);
    return position ? frame_at(graph, walker->path, position)->graph_text : FINISHED;
}

static int compare_walkers(const void *a, const void *b)
{
    return COMPARE(((const struct walker *)a)->text, ((const struct walker *)b)->text);
}

static int compare_branches(const void *first, const void *second)
{
    const struct branch *a = first, *b = second;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : compare_walkers(a->walkers, b->walkers);
}

/* Also takes the walker past the frame's calls of itself, so that recursion of any depth is one line. */
static void join_branch(const struct graph *graph, struct branch *branch, struct walker *walker)
{
    for (;; walker->position = next_position(graph, walker)) {
        const struct report_frame *frame = frame_at(graph, walker->path, walker->position);
        branch->is_inlined &= frame->is_inlined;
        branch->is_inferred &= frame->is_inferred;
        if (next_text(graph, walker) != walker->text)
            break;
        branch->is_recursive |= !frame->is_inlined;
    }
    branch->count++;
    branch->weight = add_weights(branch->weight, walker->path->weight);
}

/* By the frames that the stem's walkers stand on. */
static void group_walkers(const struct graph *graph, const struct branch *stem, struct branches *branches)
{
    struct walker *const walkers = stem->walkers, *const end = walkers + stem->count;
    bool is_sorted = true;
    for (struct walker *walker = walkers; walker < end; walker++) {
        walker->text =
            walker->position ? frame_at(graph, walker->path, walker->position)->graph_text : FINISHED;
        is_sorted &= walker == walkers || walker[-1].text <= walker->text;
    }
    if (!is_sorted)
        qsort(walkers, stem->count, sizeof *walkers, compare_walkers);

    branches->list.count = 0;
    for (struct walker *walker = walkers; walker < end && walker->text != FINISHED;) {
        struct branch branch = {.walkers = walker, .is_inlined = true, .is_inferred = true};
        for (; walker < end && walker->text == branch.walkers->text; walker++)
            join_branch(graph, &branch, walker);
        if (percent_of(branch.weight, graph->rows->total) >= graph->rows->options->graph_limit)
            array_push(&branches->list, branch);
    }
    array_sort(&branches->list, compare_branches);
}

static void find_branches(const struct graph *graph, const struct branch *stem, struct branches *branches)
{
    for (size_t i = 0; i < stem->count; i++)
        stem->walkers[i].position = next_position(graph, &stem->walkers[i]);
    group_walkers(graph, stem, branches);
}

static void write_name(struct graph *graph, const struct branch *branch)
{
    struct pen *pen = graph->pen;
    const struct report_frame *frame = frame_at(graph, branch->walkers->path, branch->walkers->position);
    pen_write(pen, frame->in_kernel ? INK_KERNEL : INK_PLAIN,
              texts_get(&graph->rows->texts, branch->walkers->text));
    pen_write(pen, INK_FAINT, branch->is_inlined ? " (inlined)" : "");
    pen_write(pen, INK_FAINT, branch->is_recursive ? " (recursive)" : "");
    pen_write(pen, INK_FAINT, branch->is_inferred ? " (inferred)" : "");
}

/* Ends the line before it, if there is one. */
static void begin_line(struct graph *graph, const char *fork)
{
    if (graph->pen->column)
        pen_end_line(graph->pen);
    pen_write(graph->pen, INK_FAINT, buffer_string(&graph->margin));
    pen_write(graph->pen, INK_FAINT, fork);
}

static void write_with_share(struct graph *graph, const char *fork, const struct branch *branch)
{
    begin_line(graph, fork);
    pen_write_percent(graph->pen, percent_of(branch->weight, graph->rows->total), PERCENT_WIDTH);
    pen_write(graph->pen, INK_PLAIN, " ");
    write_name(graph, branch);
}

/* A frame with the share of the one before. On a terminal they run on, so that more rows fit the screen. */
static void write_sequel(struct graph *graph, const struct branch *branch)
{
    static const char *const arrows[2][2] = {{" < ", " > "}, {" ← ", " → "}};
    struct pen *pen = graph->pen;
    const struct report_options *options = graph->rows->options;
    const char *arrow = arrows[pen->style.has_unicode][options->graph == GRAPH_DOWNWARDS];
    const bool runs_on = pen->style.width && !report_has_key(options, KEY_SRCLINE);
    const size_t notes =
        (size_t)(branch->is_inlined + branch->is_recursive + branch->is_inferred) * NOTE_WIDTH;
    const size_t width =
        text_width(arrow) + text_width(texts_get(&graph->rows->texts, branch->walkers->text)) + notes;
    if (!runs_on || pen->column + width > pen->style.width) {
        begin_line(graph, "");
        pen_write_cell(pen, INK_PLAIN, "", PERCENT_WIDTH + 1 - (runs_on ? text_width(arrow) : 0));
    }
    pen_write(pen, INK_FAINT, runs_on ? arrow : "");
    write_name(graph, branch);
}

static void write_forks(struct graph *graph, const struct branches *branches);

/* A chain without forks keeps its indentation, and repeats no share. */
static void write_chain(struct graph *graph, struct branch branch)
{
    struct branches next = {0};
    for (find_branches(graph, &branch, &next); next.list.count == 1; find_branches(graph, &branch, &next)) {
        if (next.list.items[0].weight == branch.weight)
            write_sequel(graph, &next.list.items[0]);
        else
            write_with_share(graph, "", &next.list.items[0]);
        branch = next.list.items[0];
    }
    write_forks(graph, &next);
    array_deinit(&next.list);
}

static void write_forks(struct graph *graph, const struct branches *branches)
{
    static const struct {
        const char *fork, *last_fork, *stem;
    } drawings[] = {{"|- ", "`- ", "|  "}, {"├─ ", "└─ ", "│  "}};
    const bool unicode = graph->pen->style.has_unicode;
    const size_t margin = graph->margin.size;
    for (size_t i = 0; i < branches->list.count; i++) {
        const bool is_last = i + 1 == branches->list.count;
        const struct branch *branch = &branches->list.items[i];
        write_with_share(graph, is_last ? drawings[unicode].last_fork : drawings[unicode].fork, branch);
        buffer_append_string(&graph->margin, is_last ? "   " : drawings[unicode].stem);
        write_chain(graph, *branch);
        graph->margin.size = margin;
    }
}

bool graph_write(const struct rows *rows, const struct report_row *row, struct pen *pen)
{
    if (!row->occurrences.count)
        return false;
    struct graph graph = {.rows = rows, .pen = pen};
    buffer_append_string(&graph.margin, MARGIN);
    const bool from_root = graph_starts_at_root(rows->options);
    struct branch stem = {.walkers = allocate(row->occurrences.count, sizeof(struct walker))};
    array_for_each (occurrence, &row->occurrences) {
        stem.walkers[stem.count++] = (struct walker){.path = &rows->paths.list.items[occurrence->path],
                                                     .position = from_root ? 1 : occurrence->position};
    }
    struct branches branches = {0};
    /* A row that names its function need not repeat it. */
    if (from_root || !report_has_key(rows->options, KEY_SYM))
        group_walkers(&graph, &stem, &branches);
    else
        find_branches(&graph, &stem, &branches);
    branches.list.count = MIN(branches.list.count, rows->options->most_branches);
    write_forks(&graph, &branches);
    array_deinit(&branches.list);
    free(stem.walkers);
    buffer_deinit(&graph.margin);
    return pen->column && pen_end_line(pen);
}
