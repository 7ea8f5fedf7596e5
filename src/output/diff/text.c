#include "compare/explanation.h"
#include "output/diff/wording.h"
#include "output/frame_text.h"
#include "output/report/pen.h"
#include "output/summary.h"

#include <math.h>

enum {
    FIGURE_WIDTH = 9,
    GROWTH_WIDTH = 8,
    CHANGE_WIDTH = 2 * FIGURE_WIDTH + GROWTH_WIDTH + 2,
    MAX_BINARY_WIDTH = 20,
    CALLERS_SHOWN = 5,
    ALWAYS_EXPLAINED = 3, /* the first rows, also where they are not significant */
};

struct table_writer {
    const struct changes *changes;
    const struct comparison *comparison;
    const struct diff_options *options;
    struct pen pen;
    struct buffer text;
    const char *unit;
    double per_unit;
    int decimals;
    size_t binary_width;
    struct explainer explainer;
    struct table explained; /* by the end and the change of each path that was written */
};

static void write_text(struct table_writer *writer, enum ink ink)
{
    pen_write(&writer->pen, ink, buffer_string(&writer->text));
    writer->text.size = 0;
}

static void write_line(struct table_writer *writer, enum ink ink)
{
    write_text(writer, ink);
    pen_end_line(&writer->pen);
}

/* One unit for all figures, in which the whole has at most four digits. */
static void choose_unit(struct table_writer *writer)
{
    static const char *const times[] = {"ns", "us", "ms", "s"};
    static const char *const events[] = {"events", "thousand events", "million events", "billion events"};
    const struct comparison *comparison = writer->comparison;
    const double whole = fmax(comparison->weights[SIDE_BEFORE], comparison->weights[SIDE_AFTER]);
    size_t power = 0;
    while (power + 1 < COUNT_OF(times) && whole >= 1e4 * pow(1000, (double)power))
        power++;
    const bool is_time = strcmp(comparison->unit, "nanoseconds") == 0;
    const bool is_samples = strcmp(comparison->unit, "samples") == 0;
    writer->unit = is_samples ? "samples" : is_time ? times[power] : events[power];
    writer->per_unit = is_samples ? 1 : pow(1000, (double)power);
    writer->decimals = is_samples || whole / writer->per_unit >= 100 ? 1 : 2;
    if (comparison->is_normalized) {
        writer->unit = "% of the whole";
        writer->per_unit = whole > 0 ? whole / 100 : 1;
        writer->decimals = 2;
    }
}

static void append_figure(struct table_writer *writer, const char *prefix, double weight, int width)
{
    char *figure = format_string("%s%.*f", prefix, writer->decimals, fabs(weight) / writer->per_unit);
    buffer_printf(&writer->text, "%*s%s", MAX(width - (int)text_width(figure), width > 0), "", figure);
    free(figure);
}

static void append_margin(struct table_writer *writer, const struct change *change, int width)
{
    append_figure(writer, writer->options->style.has_unicode ? "±" : "+/-", (change->high - change->low) / 2,
                  width);
}

static void write_side(struct table_writer *writer, const char *title, enum side side)
{
    buffer_append_string(&writer->text, title);
    append_side(&writer->text, writer->comparison, side);
    write_line(writer, INK_PLAIN);
}

static void write_whole(struct table_writer *writer)
{
    const struct change *whole = &writer->changes->whole;
    struct buffer *text = &writer->text;
    append_figure(writer, "Whole:  ", whole->weights[SIDE_BEFORE], 0);
    append_figure(writer, " to ", whole->weights[SIDE_AFTER], 0);
    buffer_printf(text, " %s%s: ", writer->unit, writer->comparison->runs.count > SIDE_COUNT ? " a run" : "");
    append_figure(writer, change_of(whole) < 0 ? "-" : "+", change_of(whole), 0);
    append_margin(writer, whole, 1);
    buffer_append_string(text, " (");
    append_growth(text, whole);
    buffer_append_string(text, whole->is_significant ? "), significant" : "), not significant");
    write_line(writer, whole->is_significant ? INK_BOLD : INK_PLAIN);
}

static void write_noise(struct table_writer *writer)
{
    const struct changes *changes = writer->changes;
    struct buffer *text = &writer->text;
    buffer_append_string(text, "Noise:  ");
    append_noise(text, changes);
    write_line(writer, INK_PLAIN);
    if (changes->has_pace) {
        buffer_append_string(text, "Pace:   ");
        append_pace(text, changes);
        write_line(writer, INK_PLAIN);
    }
}

static void write_headings(struct table_writer *writer)
{
    pen_end_line(&writer->pen);
    buffer_printf(&writer->text, "In %s, with 95%% intervals. * is significant, allowing for %zu test%s.",
                  writer->unit, writer->changes->tests, writer->changes->tests == 1 ? "" : "s");
    write_line(writer, INK_FAINT);
    buffer_printf(&writer->text, "%*s%*s%*s  %*s    %-*s  Function", FIGURE_WIDTH, "Before", FIGURE_WIDTH,
                  "After", CHANGE_WIDTH - 2, "Change in self", CHANGE_WIDTH - 2, "Change in total",
                  (int)writer->binary_width, "Binary");
    write_line(writer, INK_BOLD);
}

static void write_change(struct table_writer *writer, const struct change *change)
{
    if (change->weights[SIDE_BEFORE] <= 0 && change->weights[SIDE_AFTER] <= 0) {
        pen_write_cell(&writer->pen, INK_PLAIN, "", CHANGE_WIDTH);
        return;
    }
    append_figure(writer, change_of(change) < 0 ? "-" : "+", change_of(change), FIGURE_WIDTH);
    append_margin(writer, change, FIGURE_WIDTH);
    struct buffer growth = {0};
    append_growth(&growth, change);
    buffer_printf(&writer->text, "%*s %c", GROWTH_WIDTH, buffer_string(&growth),
                  change->is_significant ? '*' : ' ');
    buffer_deinit(&growth);
    write_text(writer, !change->is_significant ? INK_PLAIN : change_of(change) > 0 ? INK_HOT : INK_BOLD);
}

static void append_name(struct table_writer *writer, uint32_t number)
{
    const struct compared_function *function = &writer->comparison->functions.items[number];
    append_function_name(&writer->text, function->name, function->origin, !writer->options->full_names);
}

/* Each caller of a function that changed would repeat its path or, in a deep stack, another part of that.
 * This also notes it. */
static bool was_explained(struct table_writer *writer, const struct explanation *explanation)
{
    const uint32_t *functions = explanation->functions.items;
    const size_t count = explanation->functions.count;
    const uint64_t keys[] = {
        hash_bytes(functions, count * sizeof *functions),
        hash_combine(hash_u64((uint64_t)fabs(explanation->change)), functions[count - 1])};
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        is_known |= table_get(&writer->explained, keys[i]) != 0;
        table_put(&writer->explained, keys[i], true);
    }
    return is_known;
}

static void write_explanation(struct table_writer *writer, const struct change_row *row)
{
    const struct explanation *explanation = explain(&writer->explainer, row);
    if (!explanation->functions.count)
        return;
    const struct change *change = explanation->is_of_total ? &row->total : &row->self;
    struct buffer *text = &writer->text;
    if (was_explained(writer, explanation) && explanation->is_of_total)
        return;
    if (change->is_significant && change->has_paced && change->weights[SIDE_AFTER] > 0 &&
        fabs(writer->changes->pace) >= 0.01) {
        buffer_printf(text, "%*s%+.1f%% at equal pace", 2 * FIGURE_WIDTH + 3, "", 100 * change->paced);
        write_line(writer, INK_FAINT);
    }
    if (explanation->functions.count < 2)
        return;
    buffer_fill(text, ' ', 2 * FIGURE_WIDTH);
    append_figure(writer, explanation->change < 0 ? "-" : "+", explanation->change, FIGURE_WIDTH);
    const size_t first = writer->options->full_names || explanation->position <= CALLERS_SHOWN
                             ? 0
                             : explanation->position - CALLERS_SHOWN;
    buffer_append_string(text, first ? " in ... > " : " in ");
    for (size_t i = first; i < explanation->functions.count; i++) {
        buffer_append_string(text, i > first ? " > " : "");
        append_name(writer, explanation->functions.items[i]);
    }
    write_line(writer, INK_FAINT);
}

static void write_row(struct table_writer *writer, const struct change_row *row)
{
    const struct compared_function *function = &writer->comparison->functions.items[row->function];
    struct buffer *text = &writer->text;
    append_figure(writer, "", row->self.weights[SIDE_BEFORE], FIGURE_WIDTH);
    append_figure(writer, "", row->self.weights[SIDE_AFTER], FIGURE_WIDTH);
    write_text(writer, INK_PLAIN);
    write_change(writer, &row->self);
    write_change(writer, &row->total);
    buffer_append_printable(text, function->binary ? function->binary : "");
    pen_write(&writer->pen, INK_PLAIN, "  ");
    pen_write_cell(&writer->pen, INK_PLAIN, buffer_string(text), writer->binary_width);
    text->size = 0;
    buffer_append_string(text, "  ");
    append_name(writer, row->function);
    array_for_each (absorbed, &function->absorbed) {
        buffer_append_string(text, absorbed == function->absorbed.items ? " (with " : ", ");
        append_name(writer, *absorbed);
    }
    buffer_append_string(text, function->absorbed.count ? ", inlined on one side)" : "");
    write_line(writer, row_is_significant(row) ? INK_BOLD : INK_PLAIN);
    if (row_is_significant(row) || row < writer->changes->rows.items + ALWAYS_EXPLAINED)
        write_explanation(writer, row);
}

static void write_rows(struct table_writer *writer)
{
    const struct changes *changes = writer->changes;
    size_t hidden = 0, significant = 0;
    array_for_each (row, &changes->rows) {
        const char *binary = writer->comparison->functions.items[row->function].binary;
        if (binary && diff_shows(changes, writer->options, row))
            writer->binary_width = MAX(writer->binary_width, MIN(strlen(binary), (size_t)MAX_BINARY_WIDTH));
    }
    write_headings(writer);
    array_for_each (row, &changes->rows) {
        significant += row_is_significant(row);
        if (diff_shows(changes, writer->options, row))
            write_row(writer, row);
        else
            hidden++;
    }
    pen_end_line(&writer->pen);
    if (significant)
        buffer_printf(&writer->text, "%zu function%s changed significantly.", significant,
                      significant == 1 ? "" : "s");
    else
        buffer_append_string(&writer->text, "No function changed significantly.");
    if (hidden)
        buffer_printf(&writer->text, " Not shown: %zu that changed by less than %g%% of the whole.", hidden,
                      100 * writer->options->limit);
    write_line(writer, INK_PLAIN);
}

/* Results that surprise or mislead, each with what to do about it. */
static void write_advice(struct table_writer *writer)
{
    const struct changes *changes = writer->changes;
    const struct change *whole = &changes->whole;
    if (writer->comparison->is_normalized)
        return;
    const double margin = (whole->high - whole->low) / 2;
    if (!whole->is_significant && changes->turns == 1 && changes->drift > 0 &&
        fabs(change_of(whole)) > 2 * margin) {
        buffer_append_string(&writer->text,
                             "The whole changed beyond its interval, but a drift in speed could do that. "
                             "Record several runs in turns, or set --drift.");
        write_line(writer, INK_PLAIN);
    }
    bool has_significant_row = false;
    array_for_each (row, &changes->rows)
        has_significant_row |= row_is_significant(row);
    if (has_significant_row && changes->turns == 1 && changes->drift > 0) {
        buffer_append_string(&writer->text, "On a busy machine, a change in its load can pass for one in a "
                                            "function. Runs that are recorded in turns rule that out.");
        write_line(writer, INK_PLAIN);
    }
    if (whole->is_significant && (!changes->has_pace || fabs(changes->pace) > 2 * DEFAULT_DRIFT)) {
        buffer_append_string(&writer->text,
                             "If the sides did unequal amounts of work, --normalize compares their shares.");
        write_line(writer, INK_PLAIN);
    }
}

void diff_write_text(const struct changes *changes, const struct diff_options *options, struct sink *sink)
{
    struct table_writer writer = {changes,
                                  changes->comparison,
                                  options,
                                  {.sink = sink, .style = options->style},
                                  .binary_width = strlen("Binary")};
    writer.pen.style.width = 0; /* the names come last, and are what a cut would take */
    explainer_init(&writer.explainer, changes->comparison);
    choose_unit(&writer);
    write_side(&writer, "Before: ", SIDE_BEFORE);
    write_side(&writer, "After:  ", SIDE_AFTER);
    if (!changes->comparison->is_normalized)
        write_whole(&writer);
    write_noise(&writer);
    write_rows(&writer);
    write_advice(&writer);
    table_deinit(&writer.explained);
    explainer_deinit(&writer.explainer);
    buffer_deinit(&writer.text);
}
