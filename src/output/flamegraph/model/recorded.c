#include "output/flamegraph/model/recorded.h"

#include "base/file.h"
#include "output/frame_text.h"
#include "output/summary.h"

enum {
    SAMPLED = 1 << SERIES_SAMPLED,
    RUNNING = 1 << SERIES_RUNNING,
    WAITING = 1 << SERIES_BLOCKED | 1 << SERIES_PREEMPTED,
};

struct labelled_thread {
    uint32_t thread;
    uint32_t part, comm; /* frames; the first is zero unless there is a split */
};

static void label_threads(struct flame_profile *profile, struct recorded_part *part)
{
    struct buffer *draft = &profile->texts.draft;
    array_for_each (thread, &part->tally->threads) {
        struct labelled_thread labelled = {0};
        if (thread->part) {
            buffer_append_printable(draft, thread->part);
            labelled.part = flame_add_heading(profile);
        }
        append_comm(draft, thread->comm);
        labelled.comm = flame_add_heading(profile);
        append_part(draft, thread);
        append_comm(draft, thread->comm);
        const struct flame_thread key = {texts_take(&profile->texts), thread->pid, thread->tid};
        labelled.thread = intern(&profile->threads, &key, sizeof key);
        array_push(&part->threads, labelled);
    }
}

static uint32_t name_function(struct recorded_profile *self, const struct named_frame *frame, bool shorten)
{
    struct texts *texts = &self->profile.texts;
    append_function(&texts->draft, frame, shorten);
    if (self->splits_lines)
        append_source_note(&texts->draft, frame);
    return texts_take(texts);
}

static uint32_t kind_of(const struct named_frame *frame)
{
    static const char *const states[] = {"[running]", "[blocked]", "[preempted]"};
    for (size_t i = 0; frame->origin == ORIGIN_NONE && i < COUNT_OF(states); i++)
        if (strcmp(frame->function, states[i]) == 0)
            return KIND_STATE;
    return frame->is_inlined ? KIND_INLINE : frame->origin;
}

static uint32_t label_frame(struct recorded_profile *self, const struct named_frame *frame)
{
    struct texts *texts = &self->profile.texts;
    struct flame_function function = {.kind = kind_of(frame), .is_inferred = frame->is_inferred};
    function.name = name_function(self, frame, false);
    function.short_name = name_function(self, frame, true);
    function.binary = texts_add_printable(texts, frame->binary ? binary_short_name(frame->binary) : "");
    const uint32_t file = texts_add_printable(texts, frame->file ? frame->file : "");
    return flame_add_frame(&self->profile, function, file, frame->line);
}

/* `row` becomes a number within the part. */
static const struct recorded_part *part_of(const struct recorded_profile *self, uint32_t *row)
{
    const uint32_t count = (uint32_t)self->parts[0].tally->rows.count;
    const bool is_second = *row >= count;
    *row -= is_second ? count : 0;
    return &self->parts[is_second];
}

static struct flame_row get_row(struct flame_profile *profile, uint32_t number)
{
    static const enum flame_series series[] = {[THREAD_RUNNING] = SERIES_RUNNING,
                                               [THREAD_BLOCKED] = SERIES_BLOCKED,
                                               [THREAD_PREEMPTED] = SERIES_PREEMPTED};
    const struct recorded_part *part = part_of((struct recorded_profile *)profile, &number);
    const struct row *row = &part->tally->rows.items[number];
    const enum thread_state state = tally_thread(part->tally, row->thread)->state;
    return (struct flame_row){part->threads.items[row->thread].thread,
                              tally_counts_thread_time(part->tally) ? series[state] : SERIES_SAMPLED,
                              row->weight, row->samples};
}

static struct frame_numbers get_stack(struct flame_profile *profile, uint32_t number)
{
    struct recorded_profile *self = (struct recorded_profile *)profile;
    const struct recorded_part *part = part_of(self, &number);
    const struct row *row = &part->tally->rows.items[number];
    const struct labelled_thread *thread = &part->threads.items[row->thread];
    const struct frame_numbers named = tally_frames(part->tally, row);
    self->stack.count = 0;
    if (thread->part)
        array_push(&self->stack, thread->part);
    array_push(&self->stack, thread->comm);
    for (size_t i = 0; i < named.count; i++) {
        array_extend(&self->frames, (size_t)named.items[i] + 1);
        uint32_t *known = &self->frames.items[named.items[i]];
        if (UNLIKELY(!*known))
            *known = label_frame(self, names_frame(store_names(part->tally->store), named.items[i])) + 1;
        array_push(&self->stack, *known - 1);
    }
    return (struct frame_numbers){self->stack.items, self->stack.count};
}

static bool get_moment(const struct flame_profile *profile, size_t number, struct flame_moment *moment)
{
    const struct recorded_profile *self = (const struct recorded_profile *)profile;
    const struct tally *first = self->parts[0].tally;
    const bool is_second = number >= first->times.count;
    const struct tally *tally = self->parts[is_second].tally;
    const struct timed_row *timed = &tally->times.items[number - (is_second ? first->times.count : 0)];
    *moment = (struct flame_moment){timed->row + (is_second ? (uint32_t)first->rows.count : 0),
                                    MAX(timed->time, self->start_time) - self->start_time, timed->weight};
    /* perf gives its sums of waits a time in the far future. */
    return !timed->is_sum && tally->event->wait_role != WAIT_ROLE_WHOLE &&
           tally->event->sample_type & PERF_SAMPLE_TIME;
}

static void add_measure(struct flame_profile *profile, const struct tally *tally, enum weight weight,
                        enum weight asked)
{
    struct flame_measure measure = {"wall", "Wall", .unit = tally_unit(tally), .series = RUNNING | WAITING};
    const char *noun = "wall time";
    if (weight == WEIGHT_OFF_CPU) {
        measure = (struct flame_measure){"off-cpu", "Off-CPU", .unit = measure.unit, .series = WAITING};
        noun = "off-CPU time";
    } else if (weight != WEIGHT_WALL) {
        measure = (struct flame_measure){"cpu", tally->event->wait_role ? "Samples" : "CPU",
                                         .unit = measure.unit, .series = SAMPLED};
        noun = tally_counts_time(tally) && !tally->event->wait_role ? "CPU time" : tally->event->name;
    }
    measure.noun = texts_add_printable(&profile->texts, noun);
    if (weight == asked)
        profile->first_measure = profile->measures.count;
    array_push(&profile->measures, measure);
}

/* Gives the next part the rows of that weight. Null if there are none. */
static const struct tally *add_part(struct recorded_profile *self, const struct tally *given,
                                    enum weight weight)
{
    struct recorded_part *part = &self->parts[self->parts[0].tally != NULL];
    struct query query = given->query;
    query.weight = weight;
    if (weight != given->query.weight)
        tally_init(&part->own, given->store, &query);
    part->tally = weight == given->query.weight ? given : part->own.rows.count ? &part->own : NULL;
    if (!part->tally)
        tally_deinit(&part->own);
    return part->tally;
}

static void take_all_weights(struct recorded_profile *self, const struct tally *given)
{
    struct flame_profile *profile = &self->profile;
    const enum weight asked = given->query.weight;
    const struct tally *sampled = add_part(self, given, asked == WEIGHT_SAMPLES ? asked : WEIGHT_PERIOD);
    if (sampled) {
        profile->is_clock = tally_counts_time(sampled);
        add_measure(profile, sampled, sampled->query.weight, asked);
    }
    const struct tally *wall = add_part(self, given, WEIGHT_WALL);
    if (!wall)
        return;
    const uint64_t *times = wall->summary.time_in_state;
    if (times[THREAD_BLOCKED] || times[THREAD_PREEMPTED] || asked == WEIGHT_OFF_CPU)
        add_measure(profile, wall, WEIGHT_OFF_CPU, asked);
    if (times[THREAD_RUNNING] || asked == WEIGHT_WALL)
        add_measure(profile, wall, WEIGHT_WALL, asked);
}

static uint32_t describe_machine(struct texts *texts, const struct tally *tally)
{
    const struct store_recording *recording = &tally->recording;
    const enum arch arch = tally->summary.arch;
    const char *parts[] = {recording->hostname,
                           arch == ARCH_UNKNOWN ? recording->machine_name : arch_name(arch),
                           recording->kernel_release};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] && *parts[i]) {
            buffer_append_string(&texts->draft, texts->draft.size ? ", " : "");
            buffer_append_printable(&texts->draft, parts[i]);
        }
    }
    return texts_take(texts);
}

static void describe(struct flame_profile *profile, const struct tally *tally, const char *title)
{
    const struct store_recording *recording = &tally->recording;
    struct texts *texts = &profile->texts;
    profile->title = texts_add_printable(texts, title ? title : path_name(recording->name));
    profile->command = texts_add_printable(texts, recording->command_line ? recording->command_line : "");
    profile->machine = describe_machine(texts, tally);
    summary_append_totals(&texts->draft, tally);
    buffer_append_string(&texts->draft, tally->summary.lost ? "" : "; none lost");
    flame_add_fact(profile, tally->summary.lost ? GRADE_POOR : GRADE_NONE);
    summary_append_quality(&texts->draft, &tally->summary);
    flame_add_fact(profile, flame_grade_stacks(&tally->summary));
    const uint64_t *times = tally->summary.time_in_state;
    if (times[THREAD_RUNNING] || times[THREAD_BLOCKED] || times[THREAD_PREEMPTED])
        summary_append_thread_time(&texts->draft, &tally->summary);
    flame_add_fact(profile, GRADE_NONE);
    buffer_append_string(&texts->draft, tally->other_events.count ? "not shown: " : "");
    summary_append_other_events(&texts->draft, tally);
    flame_add_fact(profile, GRADE_NONE);
}

void recorded_profile_init(struct recorded_profile *recorded, const struct tally *tally, const char *title,
                           bool splits_lines, enum weights_wanted wanted)
{
    *recorded =
        (struct recorded_profile){.splits_lines = splits_lines, .start_time = tally->summary.start_time};
    struct flame_profile *profile = &recorded->profile;
    flame_profile_init(profile);
    profile->row = get_row;
    profile->stack = get_stack;
    profile->moment = get_moment;
    if (wanted == ALL_WEIGHTS) {
        take_all_weights(recorded, tally);
    } else {
        const enum weight weight = tally->query.weight;
        add_measure(profile, add_part(recorded, tally, weight), weight, weight);
    }
    describe(profile, recorded->parts[0].tally, title);
    for (size_t i = 0; i < COUNT_OF(recorded->parts) && recorded->parts[i].tally; i++) {
        label_threads(profile, &recorded->parts[i]);
        profile->row_count += (uint32_t)recorded->parts[i].tally->rows.count;
        profile->moment_count += recorded->parts[i].tally->times.count;
    }
}

void recorded_profile_deinit(struct recorded_profile *recorded)
{
    for (size_t i = 0; i < COUNT_OF(recorded->parts); i++) {
        tally_deinit(&recorded->parts[i].own);
        array_deinit(&recorded->parts[i].threads);
    }
    array_deinit(&recorded->frames);
    array_deinit(&recorded->stack);
    flame_profile_deinit(&recorded->profile);
}
