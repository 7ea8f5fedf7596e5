#include "output/report/columns.h"

#include "output/summary.h"

#include <stdio.h>

#define GUTTER "  "

enum {
    NUMBER_WIDTH = 9,
    MAX_CELL_WIDTH = 60,
    LEAST_CUT_WIDTH = 12,
    TITLE_SIZE = 32,
};

const char *field_title(enum field field)
{
    static const char *const titles[FIELD_COUNT] = {
        [KEY_RECORDING] = "Recording",
        [KEY_HOST] = "Host",
        [KEY_CGROUP] = "Cgroup",
        [KEY_COMM] = "Command",
        [KEY_PID] = "Pid",
        [KEY_TGID] = "Process",
        [KEY_TID] = "Thread",
        [KEY_CPU] = "CPU",
        [KEY_TIME] = "Time",
        [KEY_PARENT] = "Parent",
        [KEY_DSO] = "Binary",
        [KEY_SRCFILE] = "File",
        [KEY_SRCLINE] = "Line",
        [KEY_SYM] = "Function",
        [KEY_SYMOFF] = "Instruction",
        [KEY_ADDRESS] = "Address",
        [FIGURE_CHILDREN] = "Children",
        [FIGURE_SELF] = "Self",
        [FIGURE_KERNEL] = "Kernel",
        [FIGURE_USER] = "User",
        [FIGURE_SAMPLES] = "Samples",
        [FIGURE_PERIOD] = "Period",
    };
    return titles[field];
}

static bool is_key(const struct column *column)
{
    return column->field < KEY_COUNT;
}

static const char *title_of(const struct columns *columns, const struct column *column, char *text)
{
    if (is_key(column) || columns->rows->totals.count == 1)
        return field_title(column->field);
    snprintf(text, TITLE_SIZE, "%s:%zu", field_title(column->field), column->event + 1);
    return text;
}

static const char *cell_of(const struct columns *columns, const struct report_row *row, enum field key)
{
    return labels_text(&columns->rows->labels, row->cells.text[key]);
}

static uint64_t value_of(const struct column *column, const struct figures *of_events)
{
    const struct figures *figures = &of_events[column->event];
    switch (column->field) {
    case FIGURE_CHILDREN:
        return figures->children;
    case FIGURE_KERNEL:
        return figures->in_kernel;
    case FIGURE_USER:
        return figures->self - figures->in_kernel;
    case FIGURE_SAMPLES:
        return figures->samples;
    default:
        return figures->self;
    }
}

static bool is_share(const struct column *column)
{
    return column->field != FIGURE_SAMPLES && column->field != FIGURE_PERIOD;
}

bool columns_show_row(const struct columns *columns, const struct report_row *row)
{
    const struct rows *rows = columns->rows;
    for (size_t event = 0; event < rows->totals.count; event++) {
        const struct figures *figures = &row->figures[event];
        const uint64_t weight = columns->shows_children ? figures->children : figures->self;
        if ((columns->shows_children || figures->samples || figures->self) &&
            percent_of(weight, rows->totals.items[event]) >= rows->options->row_limit)
            return true;
    }
    return false;
}

static bool children_tell_more(const struct rows *rows)
{
    /* Without call graphs, a function still has those that were inlined into it for children. */
    array_for_each (row, &rows->list) {
        if (row->figures->children != row->figures->self)
            return true;
    }
    return rows->has_call_graphs && report_has_key(rows->options, KEY_SYM);
}

static size_t measure_figure(const struct columns *columns, const struct column *column)
{
    char text[TITLE_SIZE];
    size_t width = MAX(strlen(title_of(columns, column, text)) + 1, (size_t)NUMBER_WIDTH);
    if (column->field == FIGURE_PERIOD)
        width = MAX(width, (size_t)snprintf(NULL, 0, GUTTER "%ju",
                                            (uintmax_t)columns->rows->totals.items[column->event]));
    return width;
}

static size_t measure_key(const struct columns *columns, enum field key, size_t line_width)
{
    const size_t most = line_width ? MAX(line_width / 5, (size_t)LEAST_CUT_WIDTH) : MAX_CELL_WIDTH;
    size_t width = strlen(field_title(key));
    array_for_each (row, &columns->rows->list) {
        if (columns_show_row(columns, row))
            width = MAX(width, text_width(cell_of(columns, row, key)));
    }
    return MIN(width, key == KEY_SYM || key == KEY_SYMOFF || key == KEY_TIME ? most * 2 : most);
}

void columns_init(struct columns *columns, const struct rows *rows, size_t line_width)
{
    const struct report_options *options = rows->options;
    *columns = (struct columns){.rows = rows};
    columns->shows_children = field_list_has(&options->columns, FIGURE_CHILDREN) &&
                              (options->needs_children || children_tell_more(rows));
    for (size_t i = 0, shown = 0; i < options->columns.count; i++) {
        struct column column = {.field = options->columns.items[i]};
        if (column.field == FIGURE_CHILDREN && !columns->shows_children)
            continue;
        const size_t given = shown < options->widths.count ? options->widths.items[shown] : 0;
        shown++;
        column.is_fixed = given;
        for (; column.event < (is_key(&column) ? 1 : rows->totals.count); column.event++) {
            if (!is_key(&column))
                column.width = given ? given + 1 : measure_figure(columns, &column);
            else if (given || i + 1 < options->columns.count)
                column.width = given ? given : measure_key(columns, column.field, line_width);
            array_push(&columns->list, column);
        }
    }
}

void columns_deinit(struct columns *columns)
{
    array_deinit(&columns->list);
}

/* As in perf, a separator within the text becomes a dot. */
static void write_separated(struct pen *pen, const char *separator, enum ink ink, const char *text)
{
    struct buffer cell = {0};
    for (const char *found; (found = strstr(text, separator)); text = found + strlen(separator)) {
        buffer_append(&cell, text, (size_t)(found - text));
        buffer_append_char(&cell, '.');
    }
    buffer_append_string(&cell, text);
    pen_write(pen, ink, buffer_string(&cell));
    buffer_deinit(&cell);
}

/* Only a terminal loses the end of a long cell, unless the user gave the width. */
static void write_cell(const struct column *column, struct pen *pen, enum ink ink, const char *text)
{
    pen_write(pen, INK_PLAIN, GUTTER);
    if (!column->width || (!pen->style.width && !column->is_fixed && text_width(text) > column->width))
        pen_write(pen, ink, text);
    else
        pen_write_cell(pen, ink, text, column->width);
}

static void write_figure(const struct columns *columns, const struct column *column,
                         const struct figures *figures, struct pen *pen)
{
    const bool is_padded = !columns->rows->options->separator;
    const size_t width = is_padded ? column->width - 1 : 0;
    char title[TITLE_SIZE];
    pen_write(pen, INK_PLAIN, is_padded ? " " : "");
    if (!figures)
        pen_write_right(pen, INK_BOLD, title_of(columns, column, title), width);
    else if (is_share(column))
        pen_write_percent(
            pen, percent_of(value_of(column, figures), columns->rows->totals.items[column->event]), width);
    else
        pen_write_number(pen, value_of(column, figures), width);
}

void columns_write_figures(const struct columns *columns, const struct figures *figures, struct pen *pen)
{
    array_for_each (column, &columns->list) {
        if (!is_key(column))
            write_figure(columns, column, figures, pen);
    }
}

static enum ink ink_of(const struct columns *columns, const struct report_row *row, enum field key)
{
    if (row && key != KEY_SYM)
        return INK_PLAIN;
    return row && columns->rows->labels.frames.items[row->frame].in_kernel ? INK_KERNEL : INK_BOLD;
}

/* The titles, for a null row. */
static void write_line(const struct columns *columns, const struct report_row *row, struct pen *pen)
{
    const char *separator = columns->rows->options->separator;
    array_for_each (column, &columns->list) {
        if (separator && column != columns->list.items)
            buffer_append_string(&pen->sink->buffer, separator); /* the user's own, and often a tab */
        if (!is_key(column)) {
            write_figure(columns, column, row ? row->figures : NULL, pen);
            continue;
        }
        const char *text = row ? cell_of(columns, row, column->field) : field_title(column->field);
        if (separator)
            write_separated(pen, separator, ink_of(columns, row, column->field), text);
        else
            write_cell(column, pen, ink_of(columns, row, column->field), text);
    }
}

void columns_write_titles(const struct columns *columns, struct pen *pen)
{
    pen_write(pen, INK_FAINT, columns->rows->options->separator ? "# " : "");
    write_line(columns, NULL, pen);
}

void columns_write_row(const struct columns *columns, const struct report_row *row, struct pen *pen)
{
    const struct report_options *options = columns->rows->options;
    write_line(columns, row, pen);
    if (report_has_key(options, KEY_SYM) && !options->separator) {
        pen_write(pen, INK_FAINT, row->was_called ? "" : " (inlined)");
        pen_write(pen, INK_FAINT, row->was_seen ? "" : " (inferred)");
    }
}
