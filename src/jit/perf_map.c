#include "jit/perf_map.h"

#include "base/lines.h"

static bool read_line(struct buffer *text, struct span line, struct code_log *log)
{
    struct code_version version = {0};
    if (!word_to_hex(line_take_word(&line), &version.address) ||
        !word_to_hex(line_take_word(&line), &version.size) || !line.size)
        return false;
    text->data[line.data + line.size - text->data] = 0; /* lines_next() takes it for a blank */
    version.name = (const char *)line.data;
    return !version.size || code_log_add(log, &version);
}

size_t perf_map_read(struct buffer *text, struct code_log *log)
{
    lines_normalize(text);
    buffer_append_string(text, "\n\n");
    size_t unreadable = 0;
    struct span rest = buffer_span(text), line;
    while (lines_next(&rest, &line)) {
        rest = span_from(rest, 1); /* past the line's end, which the name's terminator may replace */
        unreadable += !read_line(text, line, log);
    }
    return unreadable;
}
