#include "output/frame_text.h"

#include "base/file.h"
#include "symbol/short_name.h"

/* The brackets in a plain symbol or in a runtime's name for its code are no template arguments. */
static bool may_be_template(const struct named_frame *frame)
{
    const bool was_demangled = frame->linkage_name != frame->function;
    return frame->origin != ORIGIN_JIT &&
           (was_demangled || frame->is_inlined || strstr(frame->function, "::"));
}

void append_function(struct buffer *out, const struct named_frame *frame, bool shorten)
{
    struct buffer name = {0};
    if (shorten && may_be_template(frame))
        append_short_name(&name, frame->function);
    buffer_append_printable(out, name.size ? buffer_string(&name) : frame->function);
    buffer_deinit(&name);
}

void append_source_line(struct buffer *out, const struct named_frame *frame)
{
    buffer_append_printable(out, frame->file ? path_name(frame->file) : "??");
    buffer_append_char(out, ':');
    buffer_append_number(out, frame->line, 10, 0, 0);
}

void append_source_note(struct buffer *out, const struct named_frame *frame)
{
    if (!frame->file)
        return;
    buffer_append_string(out, " (");
    append_source_line(out, frame);
    buffer_append_char(out, ')');
}

void append_part(struct buffer *out, const struct tally_thread *thread)
{
    if (!thread->part)
        return;
    buffer_append_printable(out, thread->part);
    buffer_append_string(out, ": ");
}

void append_comm(struct buffer *out, const char *comm)
{
    buffer_append_printable(out, *comm ? comm : "[unknown]");
}
