#include "output/report/graph.h"

#include "output/report/branches.h"

#define MARGIN "          "

enum {
    VALUE_WIDTH = 6,
    NOTE_WIDTH = sizeof " (recursive)" - 1,
};

struct graph {
    const struct rows *rows;
    struct pen *pen;
    struct buffer margin;
};

/* Ends the line before it, if there is one. */
static void begin_line(struct graph *graph, const char *fork)
{
    if (graph->pen->column)
        pen_end_line(graph->pen);
    pen_write(graph->pen, INK_FAINT, buffer_string(&graph->margin));
    pen_write(graph->pen, INK_FAINT, fork);
}

static void write_with_share(struct graph *graph, const char *fork, const struct branch *branch,
                             uint64_t whole)
{
    begin_line(graph, fork);
    branch_write_value(graph->rows, branch, whole, VALUE_WIDTH, graph->pen);
    pen_write(graph->pen, INK_PLAIN, " ");
    branch_write_name(graph->rows, branch, graph->pen);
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
    const size_t width = text_width(arrow) + text_width(branch_name(graph->rows, branch)) + notes;
    if (!runs_on || pen->column + width > pen->style.width) {
        begin_line(graph, "");
        pen_write_cell(pen, INK_PLAIN, "", VALUE_WIDTH + 1 - (runs_on ? text_width(arrow) : 0));
    }
    pen_write(pen, INK_FAINT, runs_on ? arrow : "");
    branch_write_name(graph->rows, branch, pen);
}

static void write_forks(struct graph *graph, const struct branches *branches);

/* A chain without forks keeps its indentation, and repeats no share. */
static void write_chain(struct graph *graph, struct branch branch)
{
    struct branches next = {0};
    for (branches_of_branch(graph->rows, &branch, &next); next.list.count == 1;
         branches_of_branch(graph->rows, &branch, &next)) {
        if (next.list.items[0].figures.children == branch.figures.children)
            write_sequel(graph, &next.list.items[0]);
        else
            write_with_share(graph, "", &next.list.items[0], next.whole);
        branch = next.list.items[0];
    }
    write_forks(graph, &next);
    array_deinit(&next.list);
}

static void write_forks(struct graph *graph, const struct branches *branches)
{
    const size_t margin = graph->margin.size;
    for (size_t i = 0; i < branches->list.count; i++) {
        const struct fork_drawing drawing = fork_drawing(&graph->pen->style, i + 1 == branches->list.count);
        write_with_share(graph, drawing.fork, &branches->list.items[i], branches->whole);
        buffer_append_string(&graph->margin, drawing.stem);
        write_chain(graph, branches->list.items[i]);
        graph->margin.size = margin;
    }
}

bool graph_write(const struct rows *rows, const struct report_row *row, struct pen *pen)
{
    if (!row->occurrences.count)
        return false;
    struct graph graph = {.rows = rows, .pen = pen};
    buffer_append_string(&graph.margin, MARGIN);
    struct branches branches = {0};
    struct walker *walkers = branches_of_row(rows, row, &branches);
    write_forks(&graph, &branches);
    array_deinit(&branches.list);
    free(walkers);
    buffer_deinit(&graph.margin);
    return pen->column && pen_end_line(pen);
}
