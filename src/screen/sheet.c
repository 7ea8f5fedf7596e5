#include "screen/sheet.h"

void sheet_deinit(struct sheet *sheet)
{
    buffer_deinit(&sheet->text);
    array_deinit(&sheet->pieces);
    array_deinit(&sheet->line_starts);
    array_deinit(&sheet->stops);
    *sheet = (struct sheet){0};
}

static void keep(const struct pen *pen, enum ink ink, struct span text)
{
    struct sheet *sheet = pen->canvas;
    if (!text.size)
        return;
    while (sheet->line_starts.count <= pen->line)
        array_push(&sheet->line_starts, sheet->pieces.count);
    array_push(&sheet->pieces, (struct sheet_piece){pen->column, sheet->text.size, ink});
    buffer_append(&sheet->text, text.data, text.size);
    buffer_append_char(&sheet->text, 0);
}

struct pen sheet_pen(struct sheet *sheet, struct report_style style)
{
    style.width = 0;
    return (struct pen){.style = style, .draw = keep, .canvas = sheet};
}

void sheet_write_line(const struct sheet *sheet, size_t line, struct pen *pen)
{
    const size_t end =
        line + 1 < sheet->line_starts.count ? sheet->line_starts.items[line + 1] : sheet->pieces.count;
    for (size_t i = sheet->line_starts.items[line], column = 0; i < end; i++) {
        const struct sheet_piece *piece = &sheet->pieces.items[i];
        const char *text = (const char *)sheet->text.data + piece->offset;
        pen_write_cell(pen, INK_PLAIN, "", piece->column - MIN(column, piece->column));
        pen_write(pen, piece->ink, text);
        column = piece->column + text_width(text);
    }
}
