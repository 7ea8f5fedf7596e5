/* Writes lines in the colours and to the width of a terminal, or plainly. */
#pragma once

#include "output/report/report.h"

enum ink {
    INK_PLAIN,
    INK_BOLD,
    INK_FAINT,
    INK_HOT,
    INK_WARM,
    INK_KERNEL,
};

struct pen {
    struct sink *sink;
    struct report_style style;
    size_t column;
};

/* In characters. `text` is valid UTF-8 here and below. */
size_t text_width(const char *text);

/* What passes the line's end is cut, with an ellipsis. */
void pen_write(struct pen *pen, enum ink ink, const char *text);
/* Cuts or pads `text` to `width`. */
void pen_write_cell(struct pen *pen, enum ink ink, const char *text, size_t width);
/* Right-aligned in `width`, and coloured by its size. */
void pen_write_percent(struct pen *pen, double percent, int width);
/* False once output has failed. */
bool pen_end_line(struct pen *pen);
