/* The layout of a report's table. */
#pragma once

#include "output/report/pen.h"
#include "output/report/rows.h"

struct column {
    enum field field;
    size_t event;
    size_t width;
    bool is_fixed; /* the user gave its width */
};

struct columns {
    const struct rows *rows;
    ARRAY(struct column) list;
    bool shows_children;
};

/* For lines of `line_width`, or of any length if that is zero. */
void columns_init(struct columns *columns, const struct rows *rows, size_t line_width);
void columns_deinit(struct columns *columns);

/* Whether the row passes the limits, and has something to show in these columns. */
bool columns_show_row(const struct columns *columns, const struct report_row *row);

/* None of these ends the line. */
void columns_write_titles(const struct columns *columns, struct pen *pen);
void columns_write_row(const struct columns *columns, const struct report_row *row, struct pen *pen);
/* Only the columns that are no keys. `figures` has an entry for each event; null writes the titles. */
void columns_write_figures(const struct columns *columns, const struct figures *figures, struct pen *pen);

const char *field_title(enum field field);
