#include "output/flamegraph/model/compared.h"

#include "base/file.h"
#include "output/diff/wording.h"
#include "output/frame_text.h"

#include <math.h>

/* Means and normalized weights have fractions, which matter where the whole is small. */
#define SMALL_WHOLE 1e9
#define GREATEST_WEIGHT 0x1p62

enum {
    FINE_SCALE = 1000,
    MAX_WARNINGS = 5,
};

static struct flame_row get_row(struct flame_profile *profile, uint32_t row)
{
    const struct comparison *comparison = ((struct compared_profile *)profile)->comparison;
    const double weight = comparison->stacks.items[row / SIDE_COUNT].weights[row % SIDE_COUNT];
    return (struct flame_row){.series = row % SIDE_COUNT == SIDE_BEFORE ? SERIES_BEFORE : SERIES_AFTER,
                              .weight = (uint64_t)fmin(ceil(weight * profile->scale), GREATEST_WEIGHT)};
}

static struct frame_numbers get_stack(struct flame_profile *profile, uint32_t row)
{
    struct compared_profile *self = (struct compared_profile *)profile;
    const struct compared_stack *stack = &self->comparison->stacks.items[row / SIDE_COUNT];
    self->stack.count = 0;
    for (size_t i = 0; i < stack->count; i++)
        array_push(&self->stack, self->frames.items[stack->functions[i]]);
    return (struct frame_numbers){self->stack.items, self->stack.count};
}

static uint32_t label_function(struct flame_profile *profile, const struct compared_function *compared)
{
    struct texts *texts = &profile->texts;
    struct flame_function function = {.kind = compared->origin};
    function.name = texts_add_printable(texts, compared->name);
    append_function_name(&texts->draft, compared->name, compared->origin, true);
    function.short_name = texts_take(texts);
    function.binary = texts_add_printable(texts, compared->binary ? compared->binary : "");
    return flame_add_frame(profile, function, 0, 0);
}

static void append_verdict(struct buffer *out, const char *label, const struct change *change)
{
    if (change->weights[SIDE_BEFORE] <= 0 && change->weights[SIDE_AFTER] <= 0)
        return;
    buffer_append_string(out, label);
    append_growth(out, change);
    buffer_append_string(out, change->is_significant ? ", significant" : ", not significant");
}

/* `diff` does not test those, but they are what a reader of the graph looks for first. */
static bool is_caller_of_one_side(const struct change_row *row)
{
    const double *total = row->total.weights;
    return MIN(total[SIDE_BEFORE], total[SIDE_AFTER]) <= 0 && !row->total.is_significant &&
           fabs(change_of(&row->total)) > fabs(change_of(&row->self)) &&
           row->total.high - row->total.low < fabs(change_of(&row->total));
}

static void judge_function(struct compared_profile *self, const struct change_row *row)
{
    struct flame_profile *profile = &self->profile;
    struct buffer *draft = &profile->texts.draft;
    const struct compared_function *functions = self->comparison->functions.items;
    const bool is_of_one_side = is_caller_of_one_side(row);
    if (is_of_one_side)
        buffer_append_string(draft,
                             "Only one side has this caller, which may just have been renamed or inlined");
    else
        append_verdict(draft, "Over all its calls: total ", &row->total);
    append_verdict(draft, "; self ", &row->self);
    array_for_each (absorbed, &functions[row->function].absorbed) {
        const bool is_first = absorbed == functions[row->function].absorbed.items;
        buffer_append_string(draft, is_first ? ". It includes what one side has inlined: " : ", ");
        buffer_append_printable(draft, functions[*absorbed].name);
    }
    profile->verdicts.items[flame_frame(profile, self->frames.items[row->function])->function] =
        (struct flame_verdict){texts_take(&profile->texts), row->self.is_significant,
                               row->total.is_significant, is_of_one_side || row_is_significant(row)};
}

static void judge(struct compared_profile *self, const struct changes *changes)
{
    struct flame_profile *profile = &self->profile;
    array_extend(&profile->verdicts, profile->functions.keys.count);
    append_verdict(&profile->texts.draft, "The whole: ", &changes->whole);
    profile->verdicts.items[0] = (struct flame_verdict){
        texts_take(&profile->texts), false, changes->whole.is_significant, changes->whole.is_significant};
    array_for_each (row, &changes->rows)
        judge_function(self, row);
}

static void add_measures(struct flame_profile *profile, const struct comparison *comparison)
{
    const struct flame_measure measures[] = {
        {"both", "Both", .series = 1 << SERIES_BEFORE | 1 << SERIES_AFTER},
        {"before", "Before", .series = 1 << SERIES_BEFORE},
        {"after", "After", .series = 1 << SERIES_AFTER},
    };
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        struct flame_measure measure = measures[i];
        measure.noun =
            texts_add_printable(&profile->texts, comparison_first_run(comparison, SIDE_BEFORE)->event);
        measure.unit = comparison->unit;
        array_push(&profile->measures, measure);
    }
}

static void describe(struct flame_profile *profile, const struct changes *changes, struct warnings *warnings)
{
    const struct comparison *comparison = changes->comparison;
    struct buffer *draft = &profile->texts.draft;
    buffer_append_string(draft, "From ");
    buffer_append_printable(draft, path_name(comparison_first_run(comparison, SIDE_BEFORE)->name));
    buffer_append_string(draft, " to ");
    buffer_append_printable(draft, path_name(comparison_first_run(comparison, SIDE_AFTER)->name));
    profile->title = texts_take(&profile->texts);
    if (comparison->is_normalized)
        buffer_append_string(draft, "Shares are compared: each run is scaled to the whole before");
    else
        append_verdict(draft, "The whole: ", &changes->whole);
    flame_add_fact(profile, GRADE_NONE);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct resolver_summary summary = comparison_summary(comparison, side);
        buffer_append_string(draft, side == SIDE_BEFORE ? "Before: " : "After: ");
        append_side(draft, comparison, side);
        flame_add_fact(profile, flame_grade_stacks(&summary));
    }
    buffer_append_string(draft, "Noise: ");
    append_noise(draft, changes);
    flame_add_fact(profile, GRADE_NONE);
    if (changes->has_pace) {
        buffer_append_string(draft, "Pace: ");
        append_pace(draft, changes);
        flame_add_fact(profile, GRADE_NONE);
    }
    size_t count;
    const char *const *list = warnings_list(warnings, &count);
    for (size_t i = 0; i < MIN(count, (size_t)MAX_WARNINGS); i++) {
        buffer_append_printable(draft, list[i]);
        if (i + 1 == MAX_WARNINGS && count > MAX_WARNINGS)
            buffer_printf(draft, " (and %zu more warnings)", count - MAX_WARNINGS);
        flame_add_fact(profile, GRADE_POOR);
    }
}

void compared_profile_init(struct compared_profile *compared, const struct changes *changes,
                           struct warnings *warnings)
{
    const struct comparison *comparison = changes->comparison;
    *compared = (struct compared_profile){.comparison = comparison};
    struct flame_profile *profile = &compared->profile;
    flame_profile_init(profile);
    profile->row = get_row;
    profile->stack = get_stack;
    profile->row_count = (uint32_t)(SIDE_COUNT * comparison->stacks.count);
    if (comparison->weights[SIDE_BEFORE] + comparison->weights[SIDE_AFTER] < SMALL_WHOLE)
        profile->scale = FINE_SCALE;
    const struct flame_thread all = {0};
    intern(&profile->threads, &all, sizeof all);
    array_for_each (function, &comparison->functions)
        array_push(&compared->frames, label_function(profile, function));
    judge(compared, changes);
    add_measures(profile, comparison);
    describe(profile, changes, warnings);
}

void compared_profile_deinit(struct compared_profile *compared)
{
    array_deinit(&compared->frames);
    array_deinit(&compared->stack);
    flame_profile_deinit(&compared->profile);
}
