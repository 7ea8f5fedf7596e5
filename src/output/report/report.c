#include "output/report/report.h"

#include "output/description/header.h"
#include "output/report/chains.h"
#include "output/report/graph.h"
#include "output/report/hierarchy.h"
#include "output/report/thread_counts.h"
#include "output/summary.h"

const char *report_explain_graphs(const struct report_options *options)
{
    if (options->graph == GRAPH_TO_OWN_CODE)
        return "Under each line: the way up to your own code";
    if (options->graph == GRAPH_UPWARDS)
        return "Under each row: its callers, nearest first";
    return options->graphs_children ? "Under each row: what it calls"
                                    : "Under each row: its stacks, root first";
}

void report_append_notes(struct buffer *notes, const struct tally *tally, const char *event_chooser)
{
    if (tally->recording.command_line) {
        buffer_append_printable(notes, tally->recording.command_line);
        buffer_append_char(notes, '\n');
    }
    summary_append_totals(notes, tally);
    if (tally->other_events.count) {
        buffer_printf(notes, "\nAlso recorded (%s): ", event_chooser);
        summary_append_other_events(notes, tally);
    }
    buffer_append_char(notes, '\n');
    summary_append_quality(notes, &tally->summary);
    buffer_append_char(notes, '\n');
}

static void append_group_notes(struct buffer *notes, const struct tally *tallies, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_printf(notes, "%zu: ", i + 1);
        summary_append_totals(notes, &tallies[i]);
        buffer_append_string(notes, "; ");
        summary_append_quality(notes, &tallies[i].summary);
        buffer_append_char(notes, '\n');
    }
}

static void append_cautions(struct buffer *notes, const struct tally *tally, const struct rows *rows)
{
    const struct report_options *options = rows->options;
    const struct tally_thread *first = tally_thread(tally, tally->rows.items[0].thread);
    if (report_has_key(options, KEY_CPU) && first->cpu < 0)
        buffer_append_string(notes,
                             "The CPU is known only in a recording made with -a, -C or --sample-cpu\n");
    if (report_has_key(options, KEY_CGROUP) && !first->cgroup)
        buffer_append_string(notes, "The cgroup is known only in a recording made with --all-cgroups\n");
    if (rows->totals.items[0] != tally->weight) {
        buffer_append_string(notes, "Shares are of the ");
        summary_append_share(notes, rows->totals.items[0], tally->weight);
        buffer_append_string(notes, " that was sampled in functions with names\n");
    }
    if (!rows->list.count)
        buffer_append_string(notes, "No frame is in the binaries and functions asked for\n");
    else if (options->graph != GRAPH_NONE && rows->has_call_graphs)
        buffer_printf(notes, "%s%s\n", report_explain_graphs(options),
                      options->form == FORM_FRACTAL ? ", as shares of the branch above" : "");
}

void report_write_notes(struct pen *pen, const char *notes)
{
    struct buffer line = {0};
    for (const char *end; (end = strchr(notes, '\n')); notes = end + 1) {
        line.size = 0;
        buffer_append(&line, notes, (size_t)(end - notes));
        pen_write(pen, INK_FAINT, "# ");
        pen_write(pen, INK_FAINT, buffer_string(&line));
        pen_end_line(pen);
    }
    pen_end_line(pen);
    buffer_deinit(&line);
}

static bool write_graph(const struct rows *rows, const struct report_row *row, struct pen *pen)
{
    const bool is_tree = rows->options->form == FORM_TREE || rows->options->form == FORM_FRACTAL;
    return !(is_tree ? graph_write : chains_write)(rows, row, pen) || pen_end_line(pen);
}

static void choose_graphs(struct rows *rows, const struct columns *columns)
{
    const struct report_options *options = rows->options;
    array_for_each (row, &rows->list) {
        const double share = percent_of(rows_graph_weight(rows, row), rows->totals.items[0]);
        row->has_graph = options->graph != GRAPH_NONE && columns_show_row(columns, row) &&
                         (options->form == FORM_FRACTAL || share >= options->graph_limit);
    }
    rows_find_occurrences(rows);
}

static void write_rows(const struct columns *columns, struct pen *pen)
{
    const struct rows *rows = columns->rows;
    columns_write_titles(columns, pen);
    pen_end_line(pen);
    size_t left = rows->options->most_rows;
    array_for_each (row, &rows->list) {
        if (!columns_show_row(columns, row))
            continue;
        columns_write_row(columns, row, pen);
        if (!pen_end_line(pen) || !write_graph(rows, row, pen) || !--left)
            break;
    }
}

void report_write_table(struct pen *pen, struct rows *rows)
{
    struct columns columns;
    columns_init(&columns, rows, pen->style.width);
    choose_graphs(rows, &columns);
    if (rows->options->is_hierarchy)
        hierarchy_write(&columns, write_graph, pen);
    else
        write_rows(&columns, pen);
    columns_deinit(&columns);
}

void report_write(const struct tally *tally, const struct report_options *options, struct sink *sink)
{
    const size_t count = options->groups_events ? tally->other_events.count + 1 : 1;
    struct tally *tallies = allocate(count, sizeof *tallies);
    tallies[0] = *tally;
    for (size_t i = 1; i < count; i++) {
        struct query query = tally->query;
        query.event = tally->other_events.items[i - 1];
        tally_init(&tallies[i], tally->store, &query);
    }
    struct rows rows;
    rows_init(&rows, tallies, count, options);

    struct pen pen = {.sink = sink, .style = options->style};
    if (options->shows_header)
        header_append(&sink->buffer, resolver_recording(store_resolver(tally->store)),
                      options->shows_topology);
    struct buffer notes = {0};
    if (count > 1)
        append_group_notes(&notes, tallies, count);
    else
        report_append_notes(&notes, tally, "see --event");
    append_cautions(&notes, tally, &rows);
    report_write_notes(&pen, buffer_string(&notes));
    report_write_table(&pen, &rows);
    if (options->shows_thread_counts)
        thread_counts_write(resolver_recording(store_resolver(tally->store)), &pen);

    buffer_deinit(&notes);
    rows_deinit(&rows);
    for (size_t i = 1; i < count; i++)
        tally_deinit(&tallies[i]);
    free(tallies);
}
