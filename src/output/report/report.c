#include "output/report/report.h"

#include "output/report/chains.h"
#include "output/report/graph.h"
#include "output/summary.h"

#include <inttypes.h>
#include <stdio.h>

#define GUTTER "  "

enum {
    NUMBER_WIDTH = 9,
    MAX_CELL_WIDTH = 60,
    LEAST_CUT_WIDTH = 12,
};

static const char *const titles[KEY_COUNT] = {
    [KEY_COMM] = "Command", [KEY_PID] = "Pid",      [KEY_TID] = "Thread",
    [KEY_DSO] = "Binary",   [KEY_SRCLINE] = "Line", [KEY_SYM] = "Function",
    [KEY_CPU] = "CPU",      [KEY_HOST] = "Host",    [KEY_RECORDING] = "Recording",
};

struct report {
    const struct report_options *options;
    struct rows rows;
    struct pen pen;
    bool shows_children;
    size_t widths[KEY_COUNT];
};

static bool is_shown(const struct report *report, const struct report_row *row)
{
    const uint64_t weight = report->shows_children ? row->children : row->self;
    return (report->shows_children || row->samples) &&
           percent_of(weight, report->rows.total) >= report->options->row_limit;
}

static void measure_columns(struct report *report)
{
    const size_t line_width = report->options->style.width;
    const size_t most = line_width ? MAX(line_width / 5, (size_t)LEAST_CUT_WIDTH) : MAX_CELL_WIDTH;
    for (size_t i = 0; i + 1 < report->options->key_count; i++) {
        const enum sort_key key = report->options->keys[i];
        size_t width = strlen(titles[key]);
        array_for_each (row, &report->rows.list) {
            if (is_shown(report, row))
                width = MAX(width, text_width(texts_get(&report->rows.texts, row->cells.text[key])));
        }
        report->widths[i] = MIN(width, key == KEY_SYM ? most * 2 : most);
    }
}

static void write_note(struct report *report, struct buffer *text)
{
    pen_write(&report->pen, INK_FAINT, "# ");
    pen_write(&report->pen, INK_FAINT, buffer_string(text));
    pen_end_line(&report->pen);
    text->size = 0;
}

static const char *explain_graphs(const struct report_options *options)
{
    if (options->graph == GRAPH_TO_OWN_CODE)
        return "Under each line: the way up to your own code";
    if (options->graph == GRAPH_UPWARDS)
        return "Under each row: its callers, nearest first";
    return options->by_children ? "Under each row: what it calls" : "Under each row: its stacks, root first";
}

static void write_notes(struct report *report, const struct tally *tally)
{
    struct buffer text = {0};
    const char *command_line = tally->recording.command_line;
    if (command_line) {
        buffer_append_printable(&text, command_line);
        write_note(report, &text);
    }
    summary_append_totals(&text, tally);
    write_note(report, &text);
    if (tally->other_events.count) {
        buffer_append_string(&text, "Also recorded (see --event): ");
        summary_append_other_events(&text, tally);
        write_note(report, &text);
    }
    summary_append_quality(&text, &tally->summary);
    write_note(report, &text);
    if (report_has_key(report->options, KEY_CPU) &&
        tally_thread(tally, tally->rows.items[0].thread)->cpu < 0) {
        buffer_append_string(&text, "The CPU is known only in a recording made with -a, -C or --sample-cpu");
        write_note(report, &text);
    }
    if (!report->rows.list.count) {
        buffer_append_string(&text, "No frame is in the binaries and functions asked for");
        write_note(report, &text);
    } else if (report->options->graph != GRAPH_NONE && event_has_call_graphs(tally->event)) {
        buffer_append_string(&text, explain_graphs(report->options));
        write_note(report, &text);
    }
    pen_end_line(&report->pen);
    buffer_deinit(&text);
}

/* Only a terminal loses the end of a long cell. */
static void write_cell(struct report *report, size_t column, enum ink ink, const char *text)
{
    pen_write(&report->pen, INK_PLAIN, GUTTER);
    const bool is_last = column + 1 == report->options->key_count;
    if (is_last || (!report->pen.style.width && text_width(text) > report->widths[column]))
        pen_write(&report->pen, ink, text);
    else
        pen_write_cell(&report->pen, ink, text, report->widths[column]);
}

static void write_titles(struct report *report)
{
    pen_write(&report->pen, INK_BOLD, report->shows_children ? " Children     Self" : "     Self");
    pen_write(&report->pen, INK_BOLD, report->options->shows_samples ? "  Samples" : "");
    for (size_t i = 0; i < report->options->key_count; i++)
        write_cell(report, i, INK_BOLD, titles[report->options->keys[i]]);
    pen_end_line(&report->pen);
}

static bool write_row(struct report *report, const struct report_row *row)
{
    struct pen *pen = &report->pen;
    if (report->shows_children)
        pen_write_percent(pen, percent_of(row->children, report->rows.total), NUMBER_WIDTH);
    pen_write_percent(pen, percent_of(row->self, report->rows.total), NUMBER_WIDTH);
    if (report->options->shows_samples) {
        char samples[32];
        snprintf(samples, sizeof samples, "%*" PRIu64, NUMBER_WIDTH, row->samples);
        pen_write(pen, INK_PLAIN, samples);
    }
    for (size_t i = 0; i < report->options->key_count; i++) {
        const enum sort_key key = report->options->keys[i];
        const enum ink ink = key != KEY_SYM ? INK_PLAIN : row->in_kernel ? INK_KERNEL : INK_BOLD;
        write_cell(report, i, ink, texts_get(&report->rows.texts, row->cells.text[key]));
    }
    if (report_has_key(report->options, KEY_SYM)) {
        pen_write(pen, INK_FAINT, row->was_called ? "" : " (inlined)");
        pen_write(pen, INK_FAINT, row->was_seen ? "" : " (inferred)");
    }
    if (!pen_end_line(pen))
        return false;
    const bool is_tree = report->options->form == FORM_TREE;
    return !(is_tree ? graph_write : chains_write)(&report->rows, row, pen) || pen_end_line(pen);
}

void report_write(const struct tally *tally, struct names *names, const struct report_options *options,
                  struct sink *sink)
{
    struct report report = {.options = options, .pen = {.sink = sink, .style = options->style}};
    rows_init(&report.rows, tally, names, options);
    /* Without call graphs, a function still has those that were inlined into it for children. */
    array_for_each (row, &report.rows.list)
        report.shows_children |= row->children != row->self;
    report.shows_children |= event_has_call_graphs(tally->event) && report_has_key(options, KEY_SYM);
    report.shows_children &= !options->hides_children;

    measure_columns(&report);
    write_notes(&report, tally);
    write_titles(&report);
    array_for_each (row, &report.rows.list) {
        if (is_shown(&report, row) && !write_row(&report, row))
            break;
    }
    rows_deinit(&report.rows);
}
