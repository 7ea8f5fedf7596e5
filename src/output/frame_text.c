#include "output/frame_text.h"

#include "base/file.h"
#include "symbol/short_name.h"

void append_function_name(struct buffer *out, const char *name, enum code_origin origin, bool shorten)
{
    struct buffer shortened = {0};
    if (shorten && origin != ORIGIN_JIT) /* a runtime's names for its code are free text */
        append_short_name(&shortened, name);
    buffer_append_printable(out, shortened.size ? buffer_string(&shortened) : name);
    buffer_deinit(&shortened);
}

/* The brackets in a plain symbol are no template arguments. */
static bool may_be_template(const struct named_frame *frame)
{
    const bool was_demangled = frame->linkage_name != frame->function;
    return was_demangled || frame->is_inlined || strstr(frame->function, "::");
}

void append_function(struct buffer *out, const struct named_frame *frame, bool shorten)
{
    append_function_name(out, frame->function, frame->origin, shorten && may_be_template(frame));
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
