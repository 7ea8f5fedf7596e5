/* Text that a pen has written, kept for showing any part of it. A zeroed sheet is empty. */
#pragma once

#include "output/report/pen.h"

struct sheet_piece {
    size_t column, offset; /* the second is that of a string in `text` */
    enum ink ink;
};

struct sheet {
    struct buffer text;
    ARRAY(struct sheet_piece) pieces;
    ARRAY(size_t) line_starts; /* among the pieces; lines that end the sheet empty are left out */
    ARRAY(size_t) stops;       /* lines worth a visit, in the order in which to make them */
};

void sheet_deinit(struct sheet *sheet);

/* It writes lines of any length, from the first on. */
struct pen sheet_pen(struct sheet *sheet, struct report_style style);
void sheet_write_line(const struct sheet *sheet, size_t line, struct pen *pen);
