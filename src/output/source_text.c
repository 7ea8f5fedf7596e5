#include "output/source_text.h"

enum {
    MAX_SOURCE_WIDTH = 400,
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

void append_source_text(struct buffer *out, const char *line, size_t tab_width)
{
    struct buffer expanded = {0};
    size_t column = 0;
    for (; *line && (column < MAX_SOURCE_WIDTH || continues_character(*line)); line++) {
        const size_t width = *line == '\t' ? tab_width - column % tab_width : 1;
        buffer_fill(&expanded, (char)(*line == '\t' ? ' ' : *line), width);
        column += continues_character(*line) ? 0 : width;
    }
    buffer_append_printable(out, buffer_string(&expanded));
    buffer_append_string(out, *line ? "..." : "");
    buffer_deinit(&expanded);
}
