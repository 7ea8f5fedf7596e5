#include "output/report/pen.h"

#include <stdio.h>

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += !continues_character(*text);
    return width;
}

static size_t room_left(const struct pen *pen)
{
    return !pen->style.width ? SIZE_MAX : pen->style.width - MIN(pen->column, pen->style.width);
}

static void write_within(struct pen *pen, enum ink ink, const char *text, size_t room)
{
    static const char *const codes[] = {
        [INK_BOLD] = "1", [INK_FAINT] = "2", [INK_HOT] = "31", [INK_WARM] = "32", [INK_KERNEL] = "33",
    };
    if (!room || !*text)
        return;
    const size_t width = text_width(text);
    const bool is_cut = width > room, is_coloured = pen->style.has_colour && ink != INK_PLAIN;
    size_t size = 0;
    for (size_t left = is_cut ? room - 1 : width; left || continues_character(text[size]); size++)
        left -= !continues_character(text[size]);

    struct buffer *out = &pen->sink->buffer;
    if (is_coloured)
        buffer_printf(out, "\033[%sm", codes[ink]);
    buffer_append(out, text, size);
    if (is_cut)
        buffer_append_string(out, pen->style.has_unicode ? "…" : ">");
    if (is_coloured)
        buffer_append_string(out, "\033[m");
    pen->column += MIN(width, room);
}

void pen_write(struct pen *pen, enum ink ink, const char *text)
{
    write_within(pen, ink, text, room_left(pen));
}

void pen_write_cell(struct pen *pen, enum ink ink, const char *text, size_t width)
{
    const size_t room = MIN(width, room_left(pen)), end = pen->column + room;
    write_within(pen, ink, text, room);
    buffer_fill(&pen->sink->buffer, ' ', end - pen->column);
    pen->column = end;
}

void pen_write_percent(struct pen *pen, double percent, int width)
{
    char text[32];
    if (snprintf(text, sizeof text, "%*.2f%%", width - 1, percent) > width)
        snprintf(text, sizeof text, "%*.1f%%", width - 1, percent);
    pen_write(pen, percent >= HOT_PERCENT ? INK_HOT : percent >= WARM_PERCENT ? INK_WARM : INK_PLAIN, text);
}

bool pen_end_line(struct pen *pen)
{
    buffer_append_char(&pen->sink->buffer, '\n');
    pen->column = 0;
    return sink_drain(pen->sink);
}
