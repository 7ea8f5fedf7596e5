#include "output/json.h"
#include "compare/explanation.h"
#include "output/diff/wording.h"

struct writer {
    struct json json;
    const struct changes *changes;
    const struct gate *gate;
    struct explainer explainer;
};

static void write_side(struct json *json, const char *key, const struct comparison *comparison,
                       enum side side)
{
    json_begin_array(json, key);
    array_for_each (run, &comparison->runs) {
        if (run->side != side)
            continue;
        json_begin_object(json, NULL);
        json_string(json, "recording", run->name);
        json_string(json, "event", run->event);
        json_unsigned(json, "samples", run->summary.samples);
        json_unsigned(json, "complete_stacks", run->summary.ends[END_ROOT]);
        json_unsigned(json, "weight", run->weight);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_caveats(struct json *json, const struct comparison *comparison)
{
    size_t count;
    const char *const *caveats = warnings_list(comparison->caveats, &count);
    json_begin_array(json, "caveats");
    for (size_t i = 0; i < count; i++)
        json_string(json, NULL, caveats[i]);
    json_end_array(json);
}

static void write_percent(struct json *json, const char *key, bool is_known, double fraction)
{
    if (is_known)
        json_fraction(json, key, 100 * fraction);
    else
        json_string(json, key, NULL);
}

static void write_change(struct writer *writer, const char *key, const struct change *change)
{
    struct json *json = &writer->json;
    const double before = change->weights[SIDE_BEFORE];
    json_begin_object(json, key);
    json_fraction(json, "before", before);
    json_fraction(json, "after", change->weights[SIDE_AFTER]);
    json_fraction(json, "change", change_of(change));
    json_fraction(json, "low", change->low);
    json_fraction(json, "high", change->high);
    write_percent(json, "percent", before > 0, before > 0 ? change_of(change) / before : 0);
    write_percent(json, "percent_at_equal_pace", change->has_paced, change->paced);
    json_fraction(json, "p", change->p);
    json_bool(json, "significant", change->is_significant);
    if (writer->gate)
        json_bool(json, "fails", gate_refuses(writer->gate, writer->changes, change));
    json_end_object(json);
}

static void write_names(struct writer *writer, const char *key, const uint32_t *functions, size_t count)
{
    json_begin_array(&writer->json, key);
    for (size_t i = 0; i < count; i++)
        json_string(&writer->json, NULL, writer->changes->comparison->functions.items[functions[i]].name);
    json_end_array(&writer->json);
}

static void write_row(struct writer *writer, const struct change_row *row)
{
    struct json *json = &writer->json;
    const struct compared_function *function = &writer->changes->comparison->functions.items[row->function];
    const double *weights = row->total.weights;
    json_begin_object(json, NULL);
    json_string(json, "function", function->name);
    json_string(json, "binary", function->binary);
    json_bool(json, "significant", row_is_significant(row));
    json_string(json, "status",
                (weights[SIDE_BEFORE] > 0) == (weights[SIDE_AFTER] > 0) ? "both"
                : weights[SIDE_AFTER] > 0                               ? "new"
                                                                        : "gone");
    write_change(writer, "self", &row->self);
    write_change(writer, "total", &row->total);
    const struct explanation *explanation = explain(&writer->explainer, row);
    write_names(writer, "path", explanation->functions.items, explanation->functions.count);
    json_fraction(json, "path_change", explanation->change);
    write_names(writer, "includes", function->absorbed.items, function->absorbed.count);
    json_end_object(json);
}

void diff_write_json(const struct changes *changes, const struct diff_options *options, struct sink *sink)
{
    const struct comparison *comparison = changes->comparison;
    struct writer writer = {{&sink->buffer, .is_indented = true}, changes, .gate = options->gate};
    struct json *json = &writer.json;
    explainer_init(&writer.explainer, comparison);
    json_begin_object(json, NULL);
    json_string(json, "unit", comparison->unit);
    json_bool(json, "normalized", comparison->is_normalized);
    json_string(json, "noise", comparison->runs.count > SIDE_COUNT ? "runs" : "sampling");
    json_unsigned(json, "tests", changes->tests);
    write_percent(json, "pace_percent", changes->has_pace, changes->pace);
    write_caveats(json, comparison);
    write_side(json, "before", comparison, SIDE_BEFORE);
    write_side(json, "after", comparison, SIDE_AFTER);
    write_change(&writer, "whole", &changes->whole);
    json_begin_array(json, "rows");
    array_for_each (row, &changes->rows) {
        if (diff_shows(changes, options, row) && sink_drain(sink))
            write_row(&writer, row);
    }
    json_end_array(json);
    json_end_object(json);
    explainer_deinit(&writer.explainer);
}
