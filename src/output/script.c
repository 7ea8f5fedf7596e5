#include "output/script.h"

#include "base/file.h"
#include "jit/jit.h"
#include "output/frame_text.h"
#include "output/script_header.h"
#include "output/tracepoint.h"
#include "perfdata/format.h"

#include <errno.h>

enum {
    ADDRESS_WIDTH = 16,
    COMM_WIDTH = 16,
    ID_WIDTH = 7,
};

/* The lines of a place in a call chain, made when it is first met. */
struct chain_text {
    uint64_t address;              /* at which it was last met */
    char start[1 + ADDRESS_WIDTH]; /* of each line: a tab and that address */
    const struct span *rests;
    size_t count;
};

struct script {
    struct script_options options;
    const struct resolver *resolver;
    struct names *names;
    struct sink *sink;
    struct warnings *warnings;
    struct tracepoints *tracepoints;
    ARRAY(struct chain_text) chain_texts[2]; /* by place; the second for events with stack snapshots */
    ARRAY(struct span) lone_texts; /* by place: what follows the address of a sample without a chain */
    struct arena arena;
    struct buffer text;
    const char *comm; /* of the previous sample */
    struct buffer comm_text;
    bool has_origin;
    uint64_t origin; /* the time that is printed as zero */
    size_t events_seen, event_width;
    ARRAY(bool) has_printed; /* by event */
};

struct script *script_create(const struct script_options *options, const struct resolver *resolver,
                             struct names *names, struct sink *sink, struct warnings *warnings)
{
    struct script *script = allocate(1, sizeof *script);
    *script = (struct script){
        .options = *options, .resolver = resolver, .names = names, .sink = sink, .warnings = warnings};
    script->tracepoints = tracepoints_create(resolver_recording(resolver), warnings);
    tracepoints_use_binaries(script->tracepoints, resolver_binaries(resolver));
    return script;
}

void script_destroy(struct script *script)
{
    tracepoints_destroy(script->tracepoints);
    array_deinit(&script->chain_texts[0]);
    array_deinit(&script->chain_texts[1]);
    array_deinit(&script->lone_texts);
    array_deinit(&script->has_printed);
    arena_deinit(&script->arena);
    buffer_deinit(&script->text);
    buffer_deinit(&script->comm_text);
    free(script);
}

static bool shows_chain(const struct script *script, const struct event *event)
{
    return event_has_call_graphs(event) && !script->options.hide_call_graphs;
}

/* The fields that describe a frame are the same for all events, so that each place has one text. */
static unsigned fields_of(const struct script *script, const struct event *event)
{
    const bool is_tracepoint = event->type == PERF_TYPE_TRACEPOINT;
    unsigned fields = FIELD_COMM | FIELD_TID | FIELD_EVENT | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
    fields |= event->sample_type & PERF_SAMPLE_CPU ? FIELD_CPU : 0;
    fields |= event->sample_type & PERF_SAMPLE_TIME ? FIELD_TIME : 0;
    fields |= is_tracepoint ? FIELD_TRACE : FIELD_PERIOD;
    fields |= !is_tracepoint || shows_chain(script, event) ? FIELD_IP : 0;
    return (fields & ~script->options.removed) | script->options.added;
}

static void pad_left(struct buffer *out, size_t length, size_t width)
{
    if (length < width)
        buffer_fill(out, ' ', width - length);
}

static void append_id(struct buffer *out, int32_t id, size_t width, char pad)
{
    if (LIKELY(id >= 0))
        buffer_append_number(out, (uint64_t)id, 10, width, pad);
    else
        buffer_printf(out, pad == '0' ? "%0*d" : "%*d", (int)width, id);
}

static void append_padded_comm(struct script *script, const char *comm, size_t width)
{
    if (comm != script->comm) {
        script->comm = comm;
        script->comm_text.size = 0;
        append_comm(&script->comm_text, comm);
        buffer_append_char(&script->comm_text, ' ');
    }
    pad_left(&script->sink->buffer, script->comm_text.size - 1, width);
    buffer_append(&script->sink->buffer, script->comm_text.data, script->comm_text.size);
}

static void append_ids(struct buffer *out, unsigned fields, const struct sample *sample)
{
    append_id(out, fields & FIELD_PID ? sample->pid : sample->tid, ID_WIDTH, ' ');
    if (fields & FIELD_PID && fields & FIELD_TID) {
        buffer_append_char(out, '/');
        const size_t start = out->size;
        append_id(out, sample->tid, 0, ' ');
        pad_left(out, out->size - start, ID_WIDTH);
    }
    buffer_append_char(out, ' ');
}

static void append_mode(struct buffer *out, uint16_t misc)
{
    static const char letters[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {' ', 'K', 'U', 'H', 'G', 'g', ' ', ' '};
    buffer_append_char(out, letters[misc & PERF_RECORD_MISC_CPUMODE_MASK]);
    buffer_fill(out, ' ', 5);
}

static void append_time(struct buffer *out, uint64_t time, bool nanoseconds)
{
    const uint64_t fraction = time % 1000000000;
    buffer_append_number(out, time / 1000000000, 10, 5, ' ');
    buffer_append_char(out, '.');
    buffer_append_number(out, nanoseconds ? fraction : fraction / 1000, 10, nanoseconds ? 9 : 6, '0');
    buffer_append(out, ": ", 2);
}

/* A sample may come late, and so be older than the origin. */
static uint64_t time_to_print(struct script *script, uint64_t time)
{
    if (script->options.time_base == TIME_AS_RECORDED)
        return time;
    const uint64_t elapsed = script->has_origin && time > script->origin ? time - script->origin : 0;
    if (!script->has_origin || script->options.time_base == TIME_SINCE_PREVIOUS)
        script->origin = time;
    script->has_origin = true;
    return elapsed;
}

static void append_event(struct script *script, const struct event *event)
{
    const struct recording *recording = resolver_recording(script->resolver);
    for (; script->events_seen < recording->events.count; script->events_seen++)
        script->event_width =
            MAX(script->event_width, strlen(recording->events.items[script->events_seen]->name));
    struct buffer *out = &script->sink->buffer;
    pad_left(out, strlen(event->name), script->event_width);
    buffer_append_printable(out, event->name);
    buffer_append(out, ": ", 2);
}

static void append_heading(struct script *script, unsigned fields, const struct resolved_sample *resolved)
{
    const struct sample *sample = resolved->sample;
    struct buffer *out = &script->sink->buffer;
    if (fields & FIELD_COMM)
        append_padded_comm(script, resolved->task->comm,
                           fields & FIELD_IP && shows_chain(script, sample->event) ? 0 : COMM_WIDTH);
    if (fields & (FIELD_PID | FIELD_TID))
        append_ids(out, fields, sample);
    if (fields & FIELD_CPU) {
        buffer_append_char(out, '[');
        append_id(out, sample->cpu, 3, '0');
        buffer_append(out, "] ", 2);
    }
    if (fields & FIELD_MISC)
        append_mode(out, sample->misc);
    if (fields & FIELD_TIME)
        append_time(out, time_to_print(script, sample->time), script->options.nanoseconds);
    if (fields & FIELD_PERIOD) {
        buffer_append_number(out, sample->period, 10, 10, ' ');
        buffer_append_char(out, ' ');
    }
    if (fields & FIELD_EVENT)
        append_event(script, sample->event);
    if (fields & FIELD_TRACE)
        tracepoints_append_fields(script->tracepoints, sample, out);
    if (fields & FIELD_ADDR)
        buffer_append_number(out, sample->address, 16, ADDRESS_WIDTH, ' ');
    if (fields & FIELD_WEIGHT)
        buffer_append_number(out, sample->weight, 10, ADDRESS_WIDTH, ' ');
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

static void append_source_field(struct script *script, const struct named_frame *frame, uint64_t offset)
{
    struct buffer *out = &script->text;
    if (!frame->binary)
        return;
    buffer_append_string(out, "\n  ");
    if (frame->file) {
        buffer_append_printable(out,
                                script->options.full_source_paths ? frame->file : path_name(frame->file));
        buffer_printf(out, ":%u", frame->line);
    } else {
        buffer_append_printable(out, binary_short_name(frame->binary));
        buffer_append_char(out, '[');
        buffer_append_number(out, offset, 16, 0, 0);
        buffer_append_char(out, ']');
    }
}

/* All that follows a frame's address. As in perf, "(inlined)" takes the place of the binary. */
static void describe_frame(struct script *script, unsigned fields, const struct named_frame *frame,
                           uint64_t offset, uint64_t function_offset)
{
    struct buffer *out = &script->text;
    const struct binary *binary = frame->binary ? frame->binary->open : NULL;
    const uint64_t shown = binary && binary->jit ? jit_address_of(binary->jit, offset) : offset;
    if (fields & FIELD_SYM)
        append_symbol(out, fields, frame, offset >= function_offset ? offset - function_offset : 0);
    if (fields & (FIELD_DSO | FIELD_DSOFF) && !frame->is_inlined && !frame->is_inferred)
        append_binary(out, fields, binary, shown);
    if (fields & FIELD_SRCLINE)
        append_source_field(script, frame, shown);
    if (frame->is_inlined || frame->is_inferred)
        buffer_append_string(out, frame->is_inlined ? " (inlined)" : " (inferred)");
}

static struct span keep_text(struct script *script)
{
    const struct span kept = {arena_copy(&script->arena, script->text.data, script->text.size),
                              script->text.size};
    script->text.size = 0;
    return kept;
}

static void describe_place(struct script *script, unsigned fields, const struct named_place *place,
                           uint64_t offset, struct chain_text *text)
{
    struct span *rests = arena_allocate(&script->arena, place->frames.count * sizeof *rests);
    for (size_t i = 0; i < place->frames.count; i++) {
        const struct named_frame *frame = names_frame(script->names, place->frames.items[i]);
        describe_frame(script, fields, frame, offset, place->function_offset);
        buffer_append_char(&script->text, '\n');
        rests[i] = keep_text(script);
    }
    text->rests = rests;
    text->count = place->frames.count;
}

static void set_address(struct script *script, struct chain_text *text, uint64_t address)
{
    text->address = address;
    buffer_append_char(&script->text, '\t');
    buffer_append_number(&script->text, address, 16, ADDRESS_WIDTH, ' ');
    memcpy(text->start, script->text.data, sizeof text->start);
    script->text.size = 0;
}

static void append_end_marker(struct script *script, unsigned fields, const struct event *event,
                              enum stack_end end)
{
    uint32_t marker;
    if (!names_end_marker(script->names, event, end, &marker))
        return;
    describe_frame(script, fields, names_frame(script->names, marker), 0, 0);
    buffer_printf(&script->sink->buffer, "\t%*d%s\n", ADDRESS_WIDTH, 0, buffer_string(&script->text));
    script->text.size = 0;
}

/* Into the first line of the frame's text, which is the last `size` bytes. It is not kept with that text: the
 * same place may be found in another way in the next sample. */
static void insert_via(struct script *script, const struct frame *frame, size_t size)
{
    if (frame->kind == FRAME_GAP || frame->kind == FRAME_STATE)
        return;
    struct buffer *out = &script->sink->buffer;
    const uint8_t *end = out->data + out->size, *line_end = memchr(end - size, '\n', size);
    if (line_end) {
        buffer_append(&script->text, line_end, (size_t)(end - line_end));
        out->size -= script->text.size;
    }
    buffer_append_string(out, " via ");
    buffer_append_string(out, via_name(frame->via));
    buffer_append(out, script->text.data, script->text.size);
    script->text.size = 0;
}

/* `with_via` is a constant at each call, so that the usual loop does not pay for it. */
static ALWAYS_INLINE void append_chain(struct script *script, unsigned fields, bool with_via,
                                       const struct resolved_sample *sample)
{
    const struct stack stack = stacks_get(resolver_stacks(script->resolver), sample->stack);
    const bool shows_calls =
        sample->sample->event->sample_type & PERF_SAMPLE_STACK_USER || sample->sample->lbr_stack.size;
    struct buffer *out = &script->sink->buffer;
    buffer_append_char(out, '\n');
    const struct named_place *const *places = names_of_places(script->names, stack);
    for (uint32_t i = 0; i < stack.depth; i++) {
        /* perf prints the kernel's return addresses as they are, and those that it unwinds less one. */
        const struct frame *frame = &sample->unwound->frames[i];
        const bool steps_back = shows_calls && !frame->in_kernel && frame->kind == FRAME_CALLING;
        array_extend(&script->chain_texts[shows_calls], (size_t)places[i]->number + 1);
        struct chain_text *text = &script->chain_texts[shows_calls].items[places[i]->number];
        if (UNLIKELY(!text->count || text->address != frame->address - steps_back))
            set_address(script, text, frame->address - steps_back);
        if (UNLIKELY(!text->count))
            describe_place(script, fields, places[i], frame->offset - steps_back, text);
        for (size_t j = 0; j < text->count; j++) {
            uint8_t *line = buffer_extend(out, sizeof text->start + text->rests[j].size);
            memcpy(line, text->start, sizeof text->start);
            memcpy(line + sizeof text->start, text->rests[j].data, text->rests[j].size);
        }
        if (with_via)
            insert_via(script, frame, text->rests[text->count - 1].size);
    }
    if (fields & FIELD_END)
        append_end_marker(script, fields, sample->sample->event, stack.end);
}

static void append_lone_frame(struct script *script, unsigned fields, const struct resolved_sample *sample)
{
    struct buffer *out = &script->sink->buffer;
    buffer_append_char(out, ' ');
    buffer_append_number(out, sample->sample->ip, 16, ADDRESS_WIDTH, ' ');
    const struct stack stack = stacks_get(resolver_stacks(script->resolver), sample->stack);
    if (!stack.depth)
        return;
    array_extend(&script->lone_texts, (size_t)stack.places[0] + 1);
    struct span *text = &script->lone_texts.items[stack.places[0]];
    if (UNLIKELY(!text->data)) {
        /* The function that was called, with the line that was running. */
        const struct named_place *place = names_of_place(script->names, stack.places[0]);
        const struct named_frame *innermost = names_frame(script->names, place->frames.items[0]);
        struct named_frame frame = *names_frame(script->names, place->frames.items[place->frames.count - 1]);
        frame.file = innermost->file;
        frame.line = innermost->line;
        describe_frame(script, fields, &frame, sample->unwound->frames[0].offset, place->function_offset);
        *text = keep_text(script);
    }
    buffer_append(out, text->data, text->size);
    if (fields & FIELD_VIA)
        insert_via(script, &sample->unwound->frames[0], text->size);
}

static void warn_of_absent_fields(const struct script *script, unsigned fields, const struct event *event)
{
    static const struct {
        unsigned field;
        uint64_t sample_type;
        const char *name, *option;
    } needs[] = {
        {FIELD_CPU, PERF_SAMPLE_CPU, "cpu", "--sample-cpu"},
        {FIELD_TIME, PERF_SAMPLE_TIME, "time", "-T"},
        {FIELD_ADDR, PERF_SAMPLE_ADDR, "addr", "-d"},
        {FIELD_WEIGHT, PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, "weight", "-W"},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (fields & needs[i].field && !(event->sample_type & needs[i].sample_type))
            warnings_add(script->warnings,
                         "the field '%s' means nothing for %s, which was recorded without perf's %s",
                         needs[i].name, event->name, needs[i].option);
    }
}

/* By its first sample, even a pipe has described itself. */
static void begin_event(struct script *script, unsigned fields, const struct event *event)
{
    if (script->options.header && !script->has_printed.count)
        script_header_append(&script->sink->buffer, resolver_recording(script->resolver));
    array_extend(&script->has_printed, (size_t)event->index + 1);
    script->has_printed.items[event->index] = true;
    warn_of_absent_fields(script, fields, event);
}

bool script_add(struct script *script, const struct resolved_sample *sample, struct error *error)
{
    const struct event *event = sample->sample->event;
    const unsigned fields = fields_of(script, event);
    if (UNLIKELY(event->index >= script->has_printed.count || !script->has_printed.items[event->index]))
        begin_event(script, fields, event);
    append_heading(script, fields, sample);
    const bool has_chain = fields & FIELD_IP && shows_chain(script, event);
    if (has_chain && fields & FIELD_VIA)
        append_chain(script, fields, true, sample);
    else if (has_chain)
        append_chain(script, fields, false, sample);
    else if (fields & FIELD_IP)
        append_lone_frame(script, fields, sample);
    buffer_append_char(&script->sink->buffer, '\n');
    if (sink_drain(script->sink))
        return true;
    errno = script->sink->write_errno;
    return fail_errno(error, "cannot write %s", script->sink->name);
}
