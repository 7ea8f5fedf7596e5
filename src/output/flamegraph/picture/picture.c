/* Each box is an <svg> element of its own: that cuts its text, and assets/picture/main.js zooms by moving it.
 */
#include "output/flamegraph/picture/picture.h"

#include "output/flamegraph/assets.h"
#include "output/flamegraph/picture/boxes.h"
#include "output/summary.h"

#define LEAST_PERCENT 0.01

enum {
    WIDTH = 1200,
    MARGIN = 16,
    HEAD_HEIGHT = 132,
    ROW_HEIGHT = 18,
    LEGEND_STEP = 90,
    SHADES = 4,
};

struct picture {
    const struct flame_profile *profile;
    const struct flame_measure *measure;
    struct boxes boxes;
    uint64_t whole;
    struct buffer *out;
};

static void append_text(const struct picture *picture, uint32_t number)
{
    for (const char *at = flame_text(picture->profile, number); *at; at++) {
        const char *entity = *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : "&quot;";
        if (strchr("<>&\"", *at))
            buffer_append_string(picture->out, entity);
        else
            buffer_append_char(picture->out, *at);
    }
}

static void append_figures(const struct picture *picture, const char *label, uint64_t weight)
{
    buffer_printf(picture->out, "\n%s %.2f%% of all ", label, percent_of(weight, picture->whole));
    append_text(picture, picture->measure->noun);
    buffer_append_string(picture->out, ", ");
    summary_append_amount(picture->out, picture->measure->unit, weight);
}

static void append_lines(const struct picture *picture, const struct box *box)
{
    for (size_t i = 0; i < BOX_LINES && box->lines[i].weight; i++) {
        const struct flame_frame *frame = flame_frame(picture->profile, box->lines[i].frame);
        buffer_printf(picture->out, "\n%.1f%% of this box at ",
                      percent_of(box->lines[i].weight, box->weight));
        append_text(picture, frame->file);
        buffer_printf(picture->out, ":%u", frame->line);
    }
}

static void write_tooltip(const struct picture *picture, const struct box *box)
{
    const struct flame_function *function = flame_function(picture->profile, box->function);
    struct buffer *out = picture->out;
    buffer_append_string(out, "<title>");
    append_text(picture, function->name);
    append_figures(picture, "total", box->weight);
    if (picture->measure->series == 1 << SERIES_SAMPLED && strcmp(picture->measure->unit, "samples") != 0) {
        buffer_append_string(out, ", ");
        summary_append_samples(out, box->samples);
    }
    if (function->kind < KIND_THREAD)
        append_figures(picture, "self", box->self);
    buffer_append_string(out, function->binary ? "\n" : "");
    append_text(picture, function->binary);
    append_lines(picture, box);
    buffer_append_string(out, function->is_inferred ? "\ninferred from other samples</title>" : "</title>");
}

static void write_box(const struct picture *picture, const struct box *box)
{
    const struct flame_function *function = flame_function(picture->profile, box->function);
    const double width = box->depth ? percent_of(box->weight, picture->whole) : 100;
    struct buffer *out = picture->out;
    buffer_printf(out, "<svg class=\"%s shade%u%s%s\" x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%d\"",
                  flame_kind_name(function->kind), function->name % SHADES,
                  function->is_inferred ? " inferred" : "", width < 2 ? " narrow" : "",
                  percent_of(box->start, picture->whole), (picture->boxes.depth - box->depth) * ROW_HEIGHT,
                  width, ROW_HEIGHT - 1);
    buffer_append_string(out, " data-binary=\"");
    append_text(picture, function->binary);
    buffer_append_string(out, "\">");
    write_tooltip(picture, box);
    buffer_append_string(out, "<rect width=\"100%\" height=\"100%\" rx=\"2\"/><text x=\"4\" y=\"12.5\">");
    append_text(picture, function->short_name);
    buffer_append_string(out, "</text></svg>\n");
}

static void write_legend(const struct picture *picture)
{
    static const char *const legend[] = {"program", "library", "kernel", "inline", "jit"};
    for (int i = 0; i < (int)COUNT_OF(legend); i++) {
        const int x = MARGIN + i * LEGEND_STEP;
        buffer_printf(picture->out,
                      "<g class=\"%s\"><rect x=\"%d\" y=\"84\" width=\"12\" height=\"12\" rx=\"2\"/>"
                      "<text class=\"note\" x=\"%d\" y=\"94\">%s</text></g>\n",
                      legend[i], x, x + 18, legend[i]);
    }
}

static void write_head(const struct picture *picture)
{
    const struct flame_profile *profile = picture->profile;
    struct buffer *out = picture->out;
    buffer_printf(out, "<text class=\"title\" x=\"%d\" y=\"30\">", MARGIN);
    append_text(picture, profile->title);
    buffer_printf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"52\">", MARGIN);
    array_for_each (fact, &profile->facts) {
        buffer_append_string(out, fact == profile->facts.items ? "" : " · ");
        append_text(picture, fact->text);
    }
    buffer_printf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"70\">", MARGIN);
    append_text(picture, profile->machine);
    buffer_append_string(out, profile->machine && profile->command ? " · " : "");
    append_text(picture, profile->command);
    buffer_append_string(out, "</text>\n");
    write_legend(picture);
    buffer_printf(out, "<text id=\"details\" x=\"%d\" y=\"120\"/>\n", MARGIN);
}

void picture_write(struct flame_profile *profile, struct sink *sink)
{
    struct picture picture = {profile, &profile->measures.items[profile->first_measure],
                              .out = &sink->buffer};
    boxes_init(&picture.boxes, profile, LEAST_PERCENT);
    picture.whole = picture.boxes.list.items[0].weight;
    const unsigned graph_height = (picture.boxes.depth + 1) * ROW_HEIGHT,
                   height = HEAD_HEIGHT + graph_height + MARGIN;

    buffer_printf(
        picture.out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n"
        "<style><![CDATA[\n%s]]></style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
        WIDTH, height, WIDTH, height, (const char *)asset_picture_css);
    write_head(&picture);
    buffer_printf(picture.out, "<svg id=\"boxes\"%s x=\"%d\" y=\"%d\" width=\"%d\" height=\"%u\">\n",
                  picture.boxes.is_pruned ? " class=\"pruned\"" : "", MARGIN, HEAD_HEIGHT, WIDTH - 2 * MARGIN,
                  graph_height);
    for (size_t i = 0; i < picture.boxes.list.count && sink_drain(sink); i++)
        write_box(&picture, &picture.boxes.list.items[i]);
    buffer_printf(picture.out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                  (const char *)asset_picture_js);
    boxes_deinit(&picture.boxes);
}
