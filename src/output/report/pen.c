#include "output/report/pen.h"

#include <inttypes.h>
#include <stdio.h>

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

static enum ink ink_for_share(double percent)
{
    return percent >= HOT_PERCENT ? INK_HOT : percent >= WARM_PERCENT ? INK_WARM : INK_PLAIN;
}

static size_t room_left(const struct pen *pen)
{
    const size_t width = pen->style.width;
    return !width ? SIZE_MAX : width - MIN(pen->column, width) + pen->scrolled;
}

static void leave_blank(struct pen *pen, size_t width)
{
    const size_t passed = MIN(width, pen->scrolled);
    pen->scrolled -= passed;
    pen->column += width - passed;
    if (!pen->draw)
        buffer_fill(&pen->sink->buffer, ' ', width);
}

static void draw_piece(struct pen *pen, enum ink ink, const char *text, size_t size, size_t width)
{
    const char *const end = text + size;
    while (pen->scrolled && text < end) {
        const size_t passed = character_width(text_take_character(&text));
        leave_blank(pen, passed);
        width -= passed;
    }
    pen->draw(pen, ink, (struct span){(const uint8_t *)text, (size_t)(end - text)});
    pen->column += width;
}

/* Returns the columns that it took. */
static size_t write_within(struct pen *pen, enum ink ink, const char *text, size_t room)
{
    static const char *const codes[] = {
        [INK_BOLD] = "1", [INK_FAINT] = "2", [INK_HOT] = "31", [INK_WARM] = "32", [INK_KERNEL] = "33",
    };
    if (!room || !*text)
        return 0;
    size_t width, size = text_fit(text, room, &width);
    const bool is_cut = text[size], is_coloured = pen->style.has_colour && ink != INK_PLAIN;
    const char *ellipsis = !is_cut ? "" : pen->style.has_unicode ? "…" : ">";
    if (is_cut)
        size = text_fit(text, room - 1, &width);
    if (pen->draw) {
        draw_piece(pen, ink, text, size, width);
        draw_piece(pen, ink, ellipsis, strlen(ellipsis), is_cut);
        return width + is_cut;
    }
    struct buffer *out = &pen->sink->buffer;
    if (is_coloured)
        buffer_printf(out, "\033[%sm", codes[ink]);
    buffer_append(out, text, size);
    buffer_append_string(out, ellipsis);
    if (is_coloured)
        buffer_append_string(out, "\033[m");
    pen->column += width + is_cut;
    return width + is_cut;
}

void pen_write(struct pen *pen, enum ink ink, const char *text)
{
    write_within(pen, ink, text, room_left(pen));
}

void pen_write_cell(struct pen *pen, enum ink ink, const char *text, size_t width)
{
    const size_t room = MIN(width, room_left(pen));
    leave_blank(pen, room - write_within(pen, ink, text, room));
}

void pen_write_right(struct pen *pen, enum ink ink, const char *text, size_t width)
{
    pen_write_cell(pen, INK_PLAIN, "", width - MIN(width, text_width(text)));
    pen_write(pen, ink, text);
}

void pen_write_percent(struct pen *pen, double percent, size_t width)
{
    char text[32];
    if ((size_t)snprintf(text, sizeof text, "%.2f%%", percent) > width && width)
        snprintf(text, sizeof text, "%.1f%%", percent);
    pen_write_right(pen, ink_for_share(percent), text, width);
}

void pen_write_number(struct pen *pen, uint64_t number, size_t width)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, number);
    pen_write_right(pen, INK_PLAIN, text, width);
}

bool pen_end_line(struct pen *pen)
{
    pen->column = 0;
    pen->line++;
    if (pen->draw)
        return true;
    buffer_append_char(&pen->sink->buffer, '\n');
    return sink_drain(pen->sink);
}
