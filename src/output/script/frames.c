#include "output/script/frames.h"

#include "base/file.h"
#include "jit/jit.h"
#include "output/script/heading.h"

enum {
    /* A stack that has come this often is likely to come again. */
    SIGHTINGS_TO_KEEP = 3,
    MAX_KEPT_STACK_BYTES = 4 << 20,
};

/* The lines of a place in a call chain, made when it is first met. */
struct chain_text {
    uint64_t address;              /* at which it was last met */
    char start[1 + ADDRESS_WIDTH]; /* of each line: a tab and that address */
    const struct span *rests;
    size_t count;
};

/* All the lines of a frequent stack, which follow its addresses. Another process may have it at others. */
struct stack_text {
    size_t size;
    uint64_t addresses[];
};

struct frame_printer {
    struct frames_format format;
    const struct stacks *stacks;
    struct names *names;
    ARRAY(struct chain_text) chain_texts; /* by place */
    ARRAY(struct span) lone_texts;        /* by place: what follows the address of a sample without a chain */
    ARRAY(const struct stack_text *) stack_texts; /* this and the next by stack */
    ARRAY(uint8_t) sightings;
    size_t kept_stack_bytes;
    struct arena arena;
    struct buffer text;
};

struct frame_printer *frame_printer_create(struct frames_format format, const struct stacks *stacks,
                                           struct names *names)
{
    struct frame_printer *self = allocate(1, sizeof *self);
    *self = (struct frame_printer){.format = format, .stacks = stacks, .names = names};
    return self;
}

void frame_printer_destroy(struct frame_printer *self)
{
    array_deinit(&self->chain_texts);
    array_deinit(&self->lone_texts);
    array_deinit(&self->stack_texts);
    array_deinit(&self->sightings);
    arena_deinit(&self->arena);
    buffer_deinit(&self->text);
    free(self);
}

static void append_symbol(struct buffer *out, unsigned fields, const struct named_frame *frame,
                          uint64_t offset)
{
    buffer_append_char(out, ' ');
    buffer_append_printable(out, frame->has_name || !frame->binary ? frame->function : "[unknown]");
    if (fields & FIELD_SYMOFF && frame->has_name) {
        buffer_append_string(out, "+0x");
        buffer_append_number(out, offset, 16, 0, 0);
    }
}

static void append_binary(struct buffer *out, unsigned fields, const struct binary *binary, uint64_t offset)
{
    buffer_append_string(out, " (");
    if (binary && binary->recorded.kind == BINARY_KERNEL)
        buffer_append_string(out, "[kernel.kallsyms]");
    else if (binary && binary->recorded.kind == BINARY_ANONYMOUS)
        buffer_printf(out, "/tmp/perf-%d.map", binary->recorded.pid);
    else
        buffer_append_printable(out, binary ? binary->recorded.path : "[unknown]");
    if (fields & FIELD_DSOFF && binary) {
        buffer_append_string(out, "+0x");
        buffer_append_number(out, offset, 16, 0, 0);
    }
    buffer_append_char(out, ')');
}

static void append_source_field(struct frame_printer *self, const struct named_frame *frame, uint64_t offset)
{
    struct buffer *out = &self->text;
    if (!frame->binary)
        return;
    buffer_append_string(out, "\n  ");
    if (frame->file) {
        buffer_append_printable(out, self->format.full_source_paths ? frame->file : path_name(frame->file));
        buffer_printf(out, ":%u", frame->line);
    } else {
        buffer_append_printable(out, binary_short_name(frame->binary));
        buffer_append_char(out, '[');
        buffer_append_number(out, offset, 16, 0, 0);
        buffer_append_char(out, ']');
    }
}

/* All that follows a frame's address. As in perf, "(inlined)" takes the place of the binary. */
static void describe_frame(struct frame_printer *self, const struct named_frame *frame, uint64_t offset,
                           uint64_t function_offset)
{
    struct buffer *out = &self->text;
    const unsigned fields = self->format.fields;
    const struct binary *binary = frame->binary ? frame->binary->open : NULL;
    const uint64_t shown = binary && binary->jit ? jit_address_of(binary->jit, offset) : offset;
    if (fields & FIELD_SYM)
        append_symbol(out, fields, frame, offset >= function_offset ? offset - function_offset : 0);
    if (fields & (FIELD_DSO | FIELD_DSOFF) && !frame->is_inlined && !frame->is_inferred)
        append_binary(out, fields, binary, shown);
    if (fields & FIELD_SRCLINE)
        append_source_field(self, frame, shown);
    if (frame->is_inlined || frame->is_inferred)
        buffer_append_string(out, frame->is_inlined ? " (inlined)" : " (inferred)");
}

static struct span keep_text(struct frame_printer *self)
{
    const struct span kept = {arena_copy(&self->arena, self->text.data, self->text.size), self->text.size};
    self->text.size = 0;
    return kept;
}

static void describe_place(struct frame_printer *self, const struct named_place *place, uint64_t offset,
                           struct chain_text *text)
{
    struct span *rests = arena_allocate(&self->arena, place->frames.count * sizeof *rests);
    for (size_t i = 0; i < place->frames.count; i++) {
        const struct named_frame *frame = names_frame(self->names, place->frames.items[i]);
        describe_frame(self, frame, offset, place->function_offset);
        buffer_append_char(&self->text, '\n');
        rests[i] = keep_text(self);
    }
    text->rests = rests;
    text->count = place->frames.count;
}

static void set_address(struct frame_printer *self, struct chain_text *text, uint64_t address)
{
    text->address = address;
    buffer_append_char(&self->text, '\t');
    buffer_append_number(&self->text, address, 16, ADDRESS_WIDTH, ' ');
    memcpy(text->start, self->text.data, sizeof text->start);
    self->text.size = 0;
}

static void append_end_marker(struct frame_printer *self, const struct event *event, enum stack_end end,
                              struct buffer *out)
{
    uint32_t marker;
    if (!names_end_marker(self->names, event, end, &marker))
        return;
    describe_frame(self, names_frame(self->names, marker), 0, 0);
    buffer_printf(out, "\t%*d%s\n", ADDRESS_WIDTH, 0, buffer_string(&self->text));
    self->text.size = 0;
}

/* Into the first line of the frame's text, which is the last `size` bytes. It is not kept with that text: the
 * same place may be found in another way in the next sample. */
static void insert_via(struct frame_printer *self, const struct frame *frame, size_t size, struct buffer *out)
{
    if (frame->kind == FRAME_GAP || frame->kind == FRAME_STATE)
        return;
    const uint8_t *end = out->data + out->size, *line_end = memchr(end - size, '\n', size);
    if (line_end) {
        buffer_append(&self->text, line_end, (size_t)(end - line_end));
        out->size -= self->text.size;
    }
    buffer_append_string(out, " via ");
    buffer_append_string(out, via_name(frame->via));
    buffer_append(out, self->text.data, self->text.size);
    self->text.size = 0;
}

static void append_places(struct frame_printer *self, struct stack stack, const struct frame *frames,
                          struct buffer *out)
{
    const struct named_place *const *places = names_of_places(self->names, stack);
    const bool shows_calls = self->format.shows_calls, with_via = self->format.fields & FIELD_VIA;
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = &frames[i];
        const bool steps_back = shows_calls && !frame->in_kernel && frame->kind == FRAME_CALLING;
        array_extend(&self->chain_texts, (size_t)places[i]->number + 1);
        struct chain_text *text = &self->chain_texts.items[places[i]->number];
        if (UNLIKELY(!text->count || text->address != frame->address - steps_back))
            set_address(self, text, frame->address - steps_back);
        if (UNLIKELY(!text->count))
            describe_place(self, places[i], frame->offset - steps_back, text);
        for (size_t j = 0; j < text->count; j++) {
            uint8_t *line = buffer_extend(out, sizeof text->start + text->rests[j].size);
            memcpy(line, text->start, sizeof text->start);
            memcpy(line + sizeof text->start, text->rests[j].data, text->rests[j].size);
        }
        if (UNLIKELY(with_via))
            insert_via(self, frame, text->rests[text->count - 1].size, out);
    }
}

static bool append_kept_stack(const struct frame_printer *self, const struct resolved_sample *sample,
                              struct buffer *out)
{
    const struct stack_text *kept =
        sample->stack < self->stack_texts.count ? self->stack_texts.items[sample->stack] : NULL;
    if (!kept)
        return false;
    const struct unwound *unwound = sample->unwound;
    for (size_t i = 0; i < unwound->count; i++)
        if (kept->addresses[i] != unwound->frames[i].address)
            return false;
    buffer_append(out, kept->addresses + unwound->count, kept->size);
    return true;
}

static void keep_if_frequent(struct frame_printer *self, const struct resolved_sample *sample,
                             struct span lines)
{
    if (self->kept_stack_bytes >= MAX_KEPT_STACK_BYTES || self->format.fields & FIELD_VIA || !lines.size)
        return;
    array_extend(&self->sightings, (size_t)sample->stack + 1);
    uint8_t *sightings = &self->sightings.items[sample->stack];
    if (*sightings == SIGHTINGS_TO_KEEP || ++*sightings < SIGHTINGS_TO_KEEP)
        return;
    const size_t depth = sample->unwound->count,
                 size = sizeof(struct stack_text) + depth * sizeof(uint64_t) + lines.size;
    struct stack_text *kept = arena_allocate(&self->arena, size);
    kept->size = lines.size;
    for (size_t i = 0; i < depth; i++)
        kept->addresses[i] = sample->unwound->frames[i].address;
    memcpy(kept->addresses + depth, lines.data, lines.size);
    array_extend(&self->stack_texts, (size_t)sample->stack + 1);
    self->stack_texts.items[sample->stack] = kept;
    self->kept_stack_bytes += size;
}

void frame_printer_append_chain(struct frame_printer *self, const struct resolved_sample *sample,
                                struct buffer *out)
{
    buffer_append_char(out, '\n');
    if (!append_kept_stack(self, sample, out)) {
        const size_t start = out->size;
        append_places(self, stacks_get(self->stacks, sample->stack), sample->unwound->frames, out);
        keep_if_frequent(self, sample, span_from(buffer_span(out), start));
    }
    if (self->format.fields & FIELD_END)
        append_end_marker(self, sample->sample->event, sample->unwound->end, out);
}

void frame_printer_append_leaf(struct frame_printer *self, const struct resolved_sample *sample,
                               struct buffer *out)
{
    buffer_append_char(out, ' ');
    buffer_append_number(out, sample->sample->ip, 16, ADDRESS_WIDTH, ' ');
    const struct stack stack = stacks_get(self->stacks, sample->stack);
    if (!stack.depth)
        return;
    array_extend(&self->lone_texts, (size_t)stack_place(stack, 0) + 1);
    struct span *text = &self->lone_texts.items[stack_place(stack, 0)];
    if (UNLIKELY(!text->data)) {
        /* The function that was called, with the line that was running. */
        const struct named_place *place = names_of_place(self->names, stack_place(stack, 0));
        const struct named_frame *innermost = names_frame(self->names, place->frames.items[0]);
        struct named_frame frame = *names_frame(self->names, place->frames.items[place->frames.count - 1]);
        frame.file = innermost->file;
        frame.line = innermost->line;
        describe_frame(self, &frame, sample->unwound->frames[0].offset, place->function_offset);
        *text = keep_text(self);
    }
    buffer_append(out, text->data, text->size);
    if (self->format.fields & FIELD_VIA)
        insert_via(self, &sample->unwound->frames[0], text->size, out);
}
