#include "base/file.h"
#include "output/annotate/annotate.h"
#include "output/frame_text.h"
#include "output/report/pen.h"
#include "output/source_text.h"
#include "output/summary.h"

#include <inttypes.h>

enum {
    SHARE_WIDTH = 9,
    MAX_CALLEES = 8,
    /* What is longer than this is shown only near its samples. */
    SHORT_LINES = 60,
    SHORT_INSTRUCTIONS = 200,
    CONTEXT_LINES = 2,
    CONTEXT_INSTRUCTIONS = 8,
};

struct listing_writer {
    const struct listing *listing;
    const struct listing_style *style;
    struct pen pen;
    struct buffer text;
    struct listing_marks *marks;
};

static void write_text(struct listing_writer *writer, enum ink ink)
{
    pen_write(&writer->pen, ink, buffer_string(&writer->text));
    writer->text.size = 0;
}

static void write_line(struct listing_writer *writer, enum ink ink)
{
    write_text(writer, ink);
    pen_end_line(&writer->pen);
}

static void append_name(struct listing_writer *writer, const char *name)
{
    append_function_name(&writer->text, name ? name : "??", writer->listing->function->frame->origin,
                         !writer->style->full_names);
}

static void write_share(struct listing_writer *writer, uint64_t part, uint64_t whole)
{
    if (part)
        pen_write_percent(&writer->pen, percent_of(part, whole), SHARE_WIDTH);
    else
        pen_write_cell(&writer->pen, INK_PLAIN, "", SHARE_WIDTH);
}

/* Starts a line. */
static void write_shares(struct listing_writer *writer, uint64_t self, uint64_t total)
{
    if (writer->marks && total)
        array_push(&writer->marks->list, (struct listing_mark){writer->pen.line, self, total});
    write_share(writer, self, writer->listing->function->self);
    write_share(writer, total, writer->listing->function->total);
}

static void write_title(struct listing_writer *writer, const struct tally *tally)
{
    const struct sampled_function *function = writer->listing->function;
    struct buffer *text = &writer->text;
    append_name(writer, function->name);
    buffer_append_printable(text, function->parameters);
    buffer_append_string(text, " in ");
    buffer_append_printable(text, function->frame->origin == ORIGIN_JIT ? "generated code"
                                                                        : function->frame->binary->path);
    write_line(writer, INK_BOLD);
    buffer_printf(text, "Self:     %6.2f%% of the profile, ", percent_of(function->self, tally->weight));
    summary_append_samples(text, function->samples);
    write_line(writer, INK_PLAIN);
    buffer_printf(text, "Children: %6.2f%% of the profile, with all that it calls",
                  percent_of(function->total, tally->weight));
    write_line(writer, INK_PLAIN);
    buffer_append_string(text, "The columns below are shares of these two.");
    write_line(writer, INK_FAINT);
}

static void start_heading(struct listing_writer *writer)
{
    pen_end_line(&writer->pen);
    buffer_printf(&writer->text, "%*s%*s  ", SHARE_WIDTH, "Self", SHARE_WIDTH, "Children");
}

static void write_file_heading(struct listing_writer *writer, const struct listed_file *file)
{
    const struct source_file *source = &file->source;
    start_heading(writer);
    buffer_append_printable(&writer->text, source->found_at ? source->found_at : file->path);
    write_text(writer, INK_BOLD);
    if (source->doubt) {
        buffer_append_char(&writer->text, ' ');
        buffer_append_printable(&writer->text, source->doubt);
    } else if (source->state == SOURCE_MISSING) {
        buffer_append_string(&writer->text, " (not found)");
    } else if (source->state == SOURCE_UNVERIFIED && source->is_copy) {
        buffer_append_string(&writer->text, " (unverified: the binary has no checksum of it)");
    }
    write_line(writer, source->doubt ? INK_HOT : INK_FAINT);
}

/* `line` may be null. */
static void write_source_line(struct listing_writer *writer, const struct listed_file *file, uint32_t number,
                              const struct listed_line *line)
{
    const char *text = source_file_line(&file->source, number);
    if (!text && !(line && line->total))
        return;
    write_shares(writer, line ? line->self : 0, line ? line->total : 0);
    buffer_printf(&writer->text, "%7u", number);
    write_text(writer, INK_FAINT);
    buffer_append_string(&writer->text, text && *text ? "  " : "");
    append_source_text(&writer->text, text ? text : "", LISTING_TAB_WIDTH);
    write_line(writer, INK_PLAIN);
}

static void write_omission(struct listing_writer *writer, size_t count, const char *what)
{
    write_shares(writer, 0, 0);
    buffer_append_string(&writer->text, "    ...");
    if (count)
        buffer_printf(&writer->text, " %zu %s without samples", count, what);
    write_line(writer, INK_FAINT);
}

/* The function's own lines are shown whole if they are few; those that were inlined, only near samples. */
static void write_file(struct listing_writer *writer, const struct listed_file *file)
{
    const struct listed_line *next = file->lines.items, *end = next + file->lines.count;
    const struct line_range own =
        file == writer->listing->files.items ? writer->listing->own_lines : (struct line_range){0};
    const bool shows_own = own.last && (writer->style->is_whole || own.last - own.first < SHORT_LINES);
    uint64_t written = 0; /* the last line */
    for (const struct listed_line *line = next; line < end; line++) {
        const bool is_own = shows_own && line->number >= own.first && line->number <= own.last;
        if (!line->total && !is_own)
            continue;
        const uint64_t context = is_own || !file->source.found_at ? 0 : CONTEXT_LINES;
        uint64_t first = is_own ? own.first : line->number > context ? line->number - context : 1;
        const uint64_t last = MIN(line->number + context, (uint64_t)UINT32_MAX);
        if (!written)
            write_file_heading(writer, file);
        else if (first > written + 1 && file->source.found_at)
            write_omission(writer, 0, NULL);
        first = MAX(first, written + 1);
        if (first > file->source.line_starts.count) /* spares a walk through lines that are not there */
            first = MAX(first, line->number);
        for (uint64_t number = first; number <= last; number++) {
            while (next < end && next->number < number)
                next++;
            write_source_line(writer, file, (uint32_t)number,
                              next < end && next->number == number ? next : NULL);
            if (number > file->source.line_starts.count && number < line->number)
                number = line->number - 1;
        }
        written = MAX(written, last);
    }
}

static bool has_same_origin(const struct listed_instruction *a, const struct listed_instruction *b)
{
    bool is_same = a->frame_count == b->frame_count;
    for (size_t i = 0; is_same && i < a->frame_count; i++)
        is_same = a->frames[i].file == b->frames[i].file && a->frames[i].line == b->frames[i].line;
    return is_same;
}

static void append_place(struct listing_writer *writer, const struct source_frame *frame)
{
    const char *file = !frame->file ? "??" : writer->style->full_names ? frame->file : path_name(frame->file);
    buffer_append_printable(&writer->text, file);
    buffer_printf(&writer->text, ":%u", frame->line);
}

/* The line, and then the chain of inlined calls that leads to it, outermost first. */
static void write_origin(struct listing_writer *writer, const struct listed_instruction *instruction)
{
    const struct source_frame *frames = instruction->frames;
    if (!frames[0].line && instruction->frame_count == 1)
        return;
    const struct listed_file *file = listing_file(writer->listing, &frames[0]);
    const char *text = file ? source_file_line(&file->source, frames[0].line) : NULL;
    write_shares(writer, 0, 0);
    buffer_append_string(&writer->text, writer->style->shows_samples ? "           " : "  ");
    for (size_t i = instruction->frame_count; i--;) {
        append_place(writer, &frames[i]);
        if (i) {
            buffer_append_string(&writer->text, " > ");
            append_name(writer, frames[i - 1].function);
            buffer_append_char(&writer->text, ' ');
        }
    }
    write_text(writer, INK_FAINT);
    if (text && writer->style->with_source) {
        buffer_append_string(&writer->text, "  ");
        append_source_text(&writer->text, text + strspn(text, " \t"), LISTING_TAB_WIDTH);
    }
    write_line(writer, INK_BOLD);
}

static void write_callees(struct listing_writer *writer, const struct listed_instruction *instruction,
                          int indent)
{
    for (size_t i = 0; i < instruction->callees.count; i++) {
        const struct listed_callee *callee = &instruction->callees.items[i];
        write_shares(writer, 0, 0);
        if (i == MAX_CALLEES && !writer->style->is_whole) {
            buffer_printf(&writer->text, "%*sand in %zu more", indent, "", instruction->callees.count - i);
            write_line(writer, INK_FAINT);
            return;
        }
        buffer_printf(&writer->text, "%*s%s %.2f%% in ", indent, "",
                      writer->style->style.has_unicode ? "└─" : "`-",
                      percent_of(callee->weight, writer->listing->function->total));
        append_name(writer, callee->function);
        write_line(writer, INK_KERNEL);
    }
}

static void write_instruction(struct listing_writer *writer, const struct listed_instruction *instruction,
                              bool is_target)
{
    struct buffer *text = &writer->text;
    write_shares(writer, instruction->self, instruction->total);
    if (writer->style->shows_samples)
        buffer_printf(text, "%*.0" PRIu64, SHARE_WIDTH, instruction->samples);
    buffer_printf(text, "  %c %" PRIx64 ":", is_target ? '>' : ' ', instruction->address);
    const int indent = (int)text->size + 2;
    write_text(writer, INK_FAINT);
    if (instruction->text) {
        const int length = (int)strcspn(instruction->text, " ");
        char *spaced = format_string("  %-*.*s%s", instruction->text[length] ? 7 : 0, length,
                                     instruction->text, instruction->text + length);
        buffer_append_printable(text, spaced);
        free(spaced);
    }
    write_line(writer, INK_PLAIN);
    write_callees(writer, instruction, indent);
}

/* How many instructions from `first` on are too far from any sample to be shown. */
static size_t count_cold(const struct listing_writer *writer, size_t first, size_t since_sample)
{
    const struct listing *listing = writer->listing;
    if (writer->style->is_whole || listing->instructions.count <= SHORT_INSTRUCTIONS ||
        since_sample < CONTEXT_INSTRUCTIONS)
        return 0;
    size_t end = first;
    const struct listed_instruction *all = listing->instructions.items;
    while (end < listing->instructions.count && !all[end].total && (end == first || !all[end].starts_part))
        end++;
    const bool is_in_part = end < listing->instructions.count && (end == first || !all[end].starts_part);
    const size_t kept = is_in_part ? CONTEXT_INSTRUCTIONS : 0;
    return end - first > kept + 2 ? end - first - kept : 0;
}

static void write_instructions(struct listing_writer *writer)
{
    const struct listing *listing = writer->listing;
    struct table targets = {0};
    array_for_each (instruction, &listing->instructions)
        if (instruction->has_target)
            table_put(&targets, instruction->target, true);
    start_heading(writer);
    buffer_append_string(&writer->text, writer->style->shows_samples ? "Samples  " : "");
    buffer_append_string(&writer->text, listing->why_no_text ? "Sampled addresses" : "Instructions");
    write_line(writer, INK_BOLD);
    const struct listed_instruction *last = NULL;
    for (size_t i = 0, since_sample = CONTEXT_INSTRUCTIONS; i < listing->instructions.count; i++) {
        const struct listed_instruction *instruction = &listing->instructions.items[i];
        if (instruction->starts_part && i) {
            write_shares(writer, 0, 0);
            buffer_append_string(&writer->text, "  -- another part or version of the function");
            write_line(writer, INK_FAINT);
        }
        const size_t cold = count_cold(writer, i, since_sample);
        if (cold) {
            write_omission(writer, cold, "instructions");
            i += cold - 1;
            last = NULL;
            continue;
        }
        if (!last || instruction->starts_part || !has_same_origin(last, instruction))
            write_origin(writer, instruction);
        write_instruction(writer, instruction, table_get(&targets, instruction->address));
        since_sample = instruction->total ? 0 : since_sample + 1;
        last = instruction;
    }
    table_deinit(&targets);
}

void listing_write_text(const struct listing *listing, const struct tally *tally,
                        const struct listing_style *style, const struct pen *pen, struct listing_marks *marks)
{
    struct listing_writer writer = {listing, style, .pen = *pen, .marks = marks};
    write_title(&writer, tally);
    for (size_t i = 0; style->with_source && i < listing->files.count; i++)
        write_file(&writer, &listing->files.items[i]);
    if (style->with_instructions)
        write_instructions(&writer);
    buffer_deinit(&writer.text);
}
