/* Writes lines in the colours and to the width of a terminal, or plainly. */
#pragma once

#include "base/sink.h"
#include "output/report/options.h"
#include "output/text_width.h"

enum ink {
    INK_PLAIN,
    INK_BOLD,
    INK_FAINT,
    INK_HOT,
    INK_WARM,
    INK_KERNEL,
};

/* Texts are as text_width.h has them. */
struct pen {
    struct sink *sink;
    struct report_style style;
    size_t column, line;

    /* In place of the sink, for a screen. */
    void (*draw)(const struct pen *pen, enum ink ink, struct span text);
    void *canvas;
    size_t scrolled; /* columns that are still to be passed over */
};

/* What passes the line's end is cut, with an ellipsis. */
void pen_write(struct pen *pen, enum ink ink, const char *text);
/* Cuts or pads `text` to `width`. */
void pen_write_cell(struct pen *pen, enum ink ink, const char *text, size_t width);
/* These three are right-aligned in `width`, and may pass it. A percentage is coloured by its size. */
void pen_write_right(struct pen *pen, enum ink ink, const char *text, size_t width);
void pen_write_percent(struct pen *pen, double percent, size_t width);
void pen_write_number(struct pen *pen, uint64_t number, size_t width);
/* False once output has failed. */
bool pen_end_line(struct pen *pen);
