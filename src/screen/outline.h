/* A report's rows as lines, with the branches that the user has opened under them. What is open is known by
 * its names, and so stays open when the rows are made anew. A zeroed outline is empty. */
#pragma once

#include "output/report/branches.h"
#include "output/report/columns.h"

enum opening {
    OPENING_CLOSED = 1,
    OPENING_OPEN,
    OPENING_WHOLE, /* and all under it that was not closed */
};

enum line_kind {
    LINE_ROW,
    LINE_FORK,
    LINE_SEQUEL, /* the only branch of the line before */
};

struct outline_line {
    enum line_kind kind;
    uint64_t id;
    const struct report_row *row;
    size_t owner; /* the row or fork that opens it */
    bool can_open, is_open;

    struct branch branch; /* without walkers */
    uint64_t whole;       /* what its share is of */
    bool is_last, repeats_share;
};

struct outline {
    struct rows *rows;
    struct columns columns;
    ARRAY(struct outline_line) lines;
    struct table openings; /* by id */
    ARRAY(size_t) owners;
};

void outline_deinit(struct outline *outline);

/* Anew, for other rows, another width, or after something was opened or closed. */
void outline_build(struct outline *outline, struct rows *rows, size_t width);
void outline_set(struct outline *outline, size_t line, enum opening opening);

const struct report_frame *outline_frame(const struct outline *outline, size_t line);
void outline_write_titles(const struct outline *outline, struct pen *pen);
void outline_write_line(struct outline *outline, size_t line, struct pen *pen);
