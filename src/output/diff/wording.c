#include "output/diff/wording.h"

#include "output/summary.h"

#include <math.h>

void append_side(struct buffer *out, const struct comparison *comparison, enum side side)
{
    const struct run *first = comparison_first_run(comparison, side);
    const struct resolver_summary summary = comparison_summary(comparison, side);
    buffer_append_printable(out, first->name);
    if (comparison->run_counts[side] > 1)
        buffer_printf(out, " and %zu more", comparison->run_counts[side] - 1);
    buffer_append_string(out, ": ");
    summary_append_samples(out, summary.samples);
    buffer_append_string(out, " of ");
    buffer_append_printable(out, first->event);
    buffer_append_string(out, "; ");
    summary_append_quality(out, &summary);
}

void append_noise(struct buffer *out, const struct changes *changes)
{
    const size_t *counts = changes->comparison->run_counts;
    if (counts[SIDE_BEFORE] + counts[SIDE_AFTER] == SIDE_COUNT)
        buffer_append_string(out, "only sampling noise is known, with one recording a side");
    else
        buffer_printf(out, "measured between %zu and %zu runs%s", counts[SIDE_BEFORE], counts[SIDE_AFTER],
                      changes->turns > 1 ? ", taken in turns" : ", not taken in turns");
    if (changes->drift > 0 && changes->turns == 1)
        buffer_printf(out, "; a drift in speed of %.2g%% is assumed", 100 * changes->unseen_drift);
}

void append_pace(struct buffer *out, const struct changes *changes)
{
    buffer_printf(out, "%+.1f%% in the functions that changed in step, as by the machine or the input",
                  100 * changes->pace);
}

void append_growth(struct buffer *out, const struct change *change)
{
    const double before = change->weights[SIDE_BEFORE], after = change->weights[SIDE_AFTER];
    if (before > 0 && after >= 10 * before)
        buffer_printf(out, "x%.0f", after / before);
    else if (before > 0 && after > 0)
        buffer_printf(out, "%+.1f%%", 100 * (after - before) / before);
    else
        buffer_append_string(out, after > 0 ? "new" : before > 0 ? "gone" : "");
}

static void append_refusal(struct buffer *out, const struct changes *changes, const char *subject,
                           const char *weight, const struct change *change)
{
    buffer_append_printable(out, subject);
    if (change->weights[SIDE_BEFORE] > 0)
        buffer_printf(out, " grew by %.1f%%%s\n", 100 * change_of(change) / change->weights[SIDE_BEFORE],
                      weight);
    else
        buffer_printf(out, " is new, with %.1f%% of the whole%s\n",
                      100 * change_of(change) / changes->comparison->weights[SIDE_AFTER], weight);
}

void append_refusals(struct buffer *out, const struct changes *changes, const struct gate *gate)
{
    if (gate_refuses(gate, changes, &changes->whole))
        append_refusal(out, changes, "the whole", "", &changes->whole);
    array_for_each (row, &changes->rows) {
        const char *name = changes->comparison->functions.items[row->function].name;
        if (gate_refuses(gate, changes, &row->self))
            append_refusal(out, changes, name, " in self weight", &row->self);
        else if (gate_refuses(gate, changes, &row->total))
            append_refusal(out, changes, name, " with what it calls", &row->total);
    }
}

bool diff_shows(const struct changes *changes, const struct diff_options *options,
                const struct change_row *row)
{
    const double *wholes = changes->comparison->weights;
    return row_is_significant(row) || fmax(fabs(change_of(&row->self)), fabs(change_of(&row->total))) >=
                                          options->limit * fmax(wholes[SIDE_BEFORE], wholes[SIDE_AFTER]);
}
