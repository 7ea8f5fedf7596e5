#include "output/script/script.h"

#include "output/script/frames.h"
#include "output/script/heading.h"
#include "output/script/processor.h"
#include "output/script/records.h"
#include "output/tracepoint.h"
#include "perfdata/events.h"

struct shared_printer {
    struct frames_format format;
    struct frame_printer *printer;
};

/* Set at an event's first sample. */
struct event_style {
    unsigned fields;
    bool shows_chain;
    struct frame_printer *frames;
};

struct script {
    const struct script_options *options;
    const struct resolver *resolver;
    struct names *names;
    struct warnings *warnings;
    struct tracepoints *tracepoints;
    struct heading heading;
    struct record_printer records;
    ARRAY(struct shared_printer) printers;
    ARRAY(struct event_style) styles; /* by event */
};

struct script *script_create(const struct script_options *options, const struct resolver *resolver,
                             struct names *names, struct warnings *warnings)
{
    struct script *script = allocate(1, sizeof *script);
    *script = (struct script){.options = options,
                              .resolver = resolver,
                              .names = names,
                              .warnings = warnings,
                              .heading = {.options = options, .recording = resolver_recording(resolver)}};
    script->tracepoints = tracepoints_create(resolver_recording(resolver), warnings);
    tracepoints_use_binaries(script->tracepoints, resolver_binaries(resolver));
    return script;
}

void script_use_names(struct script *script, struct names *names)
{
    array_for_each (shared, &script->printers)
        frame_printer_destroy(shared->printer);
    array_deinit(&script->printers);
    array_deinit(&script->styles);
    tracepoints_use_binaries(script->tracepoints, resolver_binaries(script->resolver));
    script->heading.comm = NULL;
    script->names = names;
}

void script_destroy(struct script *script)
{
    script_use_names(script, NULL);
    tracepoints_destroy(script->tracepoints);
    heading_deinit(&script->heading);
    record_printer_deinit(&script->records);
    free(script);
}

static unsigned fields_of(const struct script *script, const struct event *event)
{
    const bool is_tracepoint = event->type == PERF_TYPE_TRACEPOINT;
    unsigned fields = FIELD_COMM | FIELD_TID | FIELD_EVENT | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
    fields |= event->sample_type & PERF_SAMPLE_CPU ? FIELD_CPU : 0;
    fields |= event->sample_type & PERF_SAMPLE_TIME ? FIELD_TIME : 0;
    fields |= is_tracepoint ? FIELD_TRACE : FIELD_PERIOD;
    fields |= !is_tracepoint || script_shows_chain(script->options, event) ? FIELD_IP : 0;
    const struct field_choice choice =
        script->options->fields[event->type < PERF_TYPE_MAX ? event->type : PERF_TYPE_RAW];
    return (fields & ~choice.removed) | choice.added;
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
        {FIELD_UREGS, PERF_SAMPLE_REGS_USER, "uregs", "--user-regs"},
        {FIELD_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "brstack", "-b"},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (fields & needs[i].field && !(event->sample_type & needs[i].sample_type))
            warnings_add(script->warnings,
                         "the field '%s' means nothing for %s, which was recorded without perf's %s",
                         needs[i].name, event->name, needs[i].option);
    }
    if (fields & FIELD_TOD && !script->heading.recording->has_date)
        warnings_add(script->warnings,
                     "the field 'tod' is left out: perf records the time of day only with -k");
}

static struct frame_printer *printer_for(struct script *script, struct frames_format format)
{
    array_for_each (shared, &script->printers)
        if (shared->format.fields == format.fields && shared->format.shows_calls == format.shows_calls)
            return shared->printer;
    struct frame_printer *printer =
        frame_printer_create(format, resolver_stacks(script->resolver), script->names);
    array_push(&script->printers, (struct shared_printer){format, printer});
    return printer;
}

static struct event_style choose_style(struct script *script, const struct event *event)
{
    const unsigned fields = fields_of(script, event);
    warn_of_absent_fields(script, fields, event);
    const struct frames_format format = {
        .fields = fields & FIELDS_OF_FRAMES,
        .shows_calls = event->sample_type & PERF_SAMPLE_STACK_USER || event_has_lbr_stacks(event) ||
                       (event->excludes_user_chain && event->user_stack_size), /* finished from snapshots */
        .full_source_paths = script->options->full_source_paths,
    };
    return (struct event_style){fields, script_shows_chain(script->options, event),
                                printer_for(script, format)};
}

/* As in perf, only the sampled function counts. */
bool script_wants_sample(struct script *script, const struct resolved_sample *sample)
{
    const struct script_options *options = script->options;
    if (LIKELY(!options->functions.names.count && !options->binaries.names.count))
        return true;
    const struct stack stack = stacks_get(resolver_stacks(script->resolver), sample->stack);
    if (!stack.depth)
        return false;
    const struct frame_numbers frames = names_of_places(script->names, stack)[0]->frames;
    for (size_t i = 0; i < frames.count; i++) {
        const struct named_frame *frame = names_frame(script->names, frames.items[i]);
        if (name_list_admits_binary(&options->binaries, frame->binary) &&
            (name_list_admits(&options->functions, frame->function) ||
             name_list_admits(&options->functions, frame->linkage_name)))
            return true;
    }
    return false;
}

void script_append_sample(struct script *script, const struct resolved_sample *resolved, struct buffer *out)
{
    const struct sample *sample = resolved->sample;
    array_extend(&script->styles, (size_t)sample->event->index + 1);
    struct event_style *style = &script->styles.items[sample->event->index];
    if (UNLIKELY(!style->frames))
        *style = choose_style(script, sample->event);
    const unsigned fields = style->fields;
    if (!fields)
        return;
    heading_append(&script->heading, fields, resolved->task->comm, sample, out);
    if (fields & FIELD_TRACE)
        tracepoints_append_fields(script->tracepoints, sample, out);
    if (fields & FIELD_ADDR)
        buffer_append_number(out, sample->address, 16, ADDRESS_WIDTH, ' ');
    if (fields & FIELD_WEIGHT)
        buffer_append_number(out, sample->weight, 10, ADDRESS_WIDTH, ' ');
    if (fields & FIELD_IP)
        (style->shows_chain ? frame_printer_append_chain : frame_printer_append_leaf)(style->frames, resolved,
                                                                                      out);
    if (fields & FIELDS_OF_PROCESSOR)
        processor_state_append(fields, resolver_summary(script->resolver)->arch, resolved, out);
    buffer_append_char(out, '\n');
}

void script_append_record(struct script *script, const struct record *record, struct buffer *out)
{
    const struct recording *recording = script->heading.recording;
    const unsigned category = record_category(record);
    if (!category || !recording->events.count)
        return;
    const struct record_origin origin = record_origin(recording, record);
    const char *comm = record_printer_follow(&script->records, record, origin.tid);
    if (!(category & script->options->shown_records))
        return;
    const struct sample as_sample = {.event = recording->events.items[0],
                                     .misc = record->misc,
                                     .pid = origin.pid,
                                     .tid = origin.tid,
                                     .cpu = origin.cpu,
                                     .time = record->time};
    const unsigned fields = fields_of(script, as_sample.event) & ~(unsigned)(FIELD_PERIOD | FIELD_EVENT);
    heading_append(&script->heading, fields, comm, &as_sample, out);
    record_append(record, out);
}
