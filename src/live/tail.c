#include "live/tail.h"

#include "base/file.h"

enum {
    KEPT_SIZE = 64 << 10,
    TAB_WIDTH = 8,
};

bool tail_read(struct tail *tail, int descriptor)
{
    struct buffer *bytes = &tail->bytes;
    const ssize_t got = file_read_some(descriptor, buffer_extend(bytes, KEPT_SIZE), KEPT_SIZE);
    bytes->size -= KEPT_SIZE - (size_t)MAX(got, 0);
    tail->total += (size_t)MAX(got, 0);
    if (bytes->size > KEPT_SIZE)
        buffer_drop_front(bytes, bytes->size - KEPT_SIZE);
    return got > 0;
}

/* That of the "ESC [ 1 ; 31 m" at the start of `text`, or zero. */
static size_t control_sequence_size(struct span text)
{
    if (!span_starts_with(text, span_of_string("\033[")))
        return 0;
    size_t size = 2;
    while (size < text.size && text.data[size] >= ' ' && text.data[size] < '@')
        size++;
    return size < text.size && text.data[size] >= '@' && text.data[size] <= '~' ? size + 1 : 0;
}

static void append_line(struct buffer *out, struct span line)
{
    struct buffer text = {0};
    for (size_t i = 0, skipped; i < line.size; i += MAX(skipped, (size_t)1)) {
        skipped = control_sequence_size(span_from(line, i));
        const char byte = (char)line.data[i];
        if (byte == '\t')
            buffer_fill(&text, ' ', TAB_WIDTH - text.size % TAB_WIDTH);
        else if (byte == '\r') /* of a line that redraws itself, the last state */
            text.size = i + 1 < line.size ? 0 : text.size;
        else if (byte && !skipped)
            buffer_append_char(&text, byte);
    }
    buffer_append_printable(out, buffer_string(&text));
    buffer_append_char(out, '\n');
    buffer_deinit(&text);
}

void tail_append_lines(const struct tail *tail, struct buffer *out)
{
    bool lacks_start = tail->total > tail->bytes.size;
    if (lacks_start)
        buffer_append_string(out, "[earlier output was dropped; 2>FILE keeps it all]\n");
    for (struct span rest = buffer_span(&tail->bytes); rest.size; lacks_start = false) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        const size_t size = end ? (size_t)(end - rest.data) : rest.size;
        if (!lacks_start || size + 1 >= rest.size)
            append_line(out, span_slice(rest, 0, size));
        rest = span_from(rest, size + 1);
    }
}

void tail_deinit(struct tail *tail)
{
    buffer_deinit(&tail->bytes);
}
