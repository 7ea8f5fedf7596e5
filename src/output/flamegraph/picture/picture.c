/* Each box is an <svg> element of its own: that cuts its text, and assets/picture/main.js zooms by moving it.
 */
#include "output/flamegraph/picture/picture.h"

#include "output/diff/wording.h"
#include "output/flamegraph/assets.h"
#include "output/flamegraph/picture/boxes.h"
#include "output/summary.h"

#define LEAST_PERCENT 0.01

enum {
    WIDTH = 1200,
    MARGIN = 16,
    NOTES_TOP = 52,
    NOTE_SIZE = 165, /* the bytes that fit on a line */
    MAX_NOTE_LINES = 12,
    TOOLS_HEIGHT = 60,
    ROW_HEIGHT = 18,
    LEGEND_SIZE = 5,
    LEGEND_STEP = 90,
    SHADES = 4,
};

struct picture {
    const struct flame_profile *profile;
    const struct flame_measure *measure;
    struct boxes boxes;
    uint64_t whole;
    bool is_comparison;
    struct buffer *out;
};

static void append_escaped(struct buffer *out, const char *text, size_t size)
{
    for (const char *at = text; at < text + size; at++) {
        const char *entity = *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : "&quot;";
        if (strchr("<>&\"", *at))
            buffer_append_string(out, entity);
        else
            buffer_append_char(out, *at);
    }
}

static void append_text(const struct picture *picture, uint32_t number)
{
    const char *text = flame_text(picture->profile, number);
    append_escaped(picture->out, text, strlen(text));
}

static void append_amount(const struct picture *picture, uint64_t weight)
{
    const uint32_t scale = picture->profile->scale;
    summary_append_amount(picture->out, picture->measure->unit, add_weights(weight, scale / 2) / scale);
}

static void append_box_growth(const struct picture *picture, uint64_t before, uint64_t both)
{
    append_growth(picture->out, &(struct change){.weights = {(double)before, (double)(both - before)}});
}

static void append_change(const struct picture *picture, const char *label, uint64_t before, uint64_t both)
{
    if (!both)
        return;
    buffer_printf(picture->out, "\n%s from ", label);
    append_amount(picture, before);
    buffer_append_string(picture->out, " to ");
    append_amount(picture, both - before);
    buffer_append_string(picture->out, ": ");
    append_box_growth(picture, before, both);
}

static void append_changes(const struct picture *picture, const struct box *box)
{
    append_change(picture, "total", box->weight_before, box->weight);
    append_change(picture, "self", box->self_before, box->self);
    buffer_append_char(picture->out, '\n');
    append_text(picture, picture->profile->verdicts.items[box->function].words);
}

static void append_figures(const struct picture *picture, const char *label, uint64_t weight)
{
    buffer_printf(picture->out, "\n%s %.2f%% of all ", label, percent_of(weight, picture->whole));
    append_text(picture, picture->measure->noun);
    buffer_append_string(picture->out, ", ");
    append_amount(picture, weight);
}

static void append_weights(const struct picture *picture, const struct box *box)
{
    append_figures(picture, "total", box->weight);
    if (picture->measure->series == 1 << SERIES_SAMPLED && strcmp(picture->measure->unit, "samples") != 0) {
        buffer_append_string(picture->out, ", ");
        summary_append_samples(picture->out, box->samples);
    }
    if (flame_function(picture->profile, box->function)->kind < KIND_THREAD)
        append_figures(picture, "self", box->self);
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
    (picture->is_comparison ? append_changes : append_weights)(picture, box);
    buffer_append_string(out, function->binary ? "\n" : "");
    append_text(picture, function->binary);
    append_lines(picture, box);
    buffer_append_string(out, function->is_inferred ? "\ninferred from other samples</title>" : "</title>");
}

/* Growth stands at the right of its box and loss at the left, so that colour is not all that tells them
 * apart. Both are drawn to the graph's scale. */
static void write_change(const struct picture *picture, const struct box *box)
{
    const uint64_t before = box->weight_before, after = box->weight - before;
    const double width = percent_of(MAX(before, after) - MIN(before, after), box->weight);
    if (before != after)
        buffer_printf(picture->out, "<rect class=\"%s%s\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"/>",
                      after > before ? "grown" : "shrunk",
                      picture->profile->verdicts.items[box->function].is_clear ? "" : " unsure",
                      after > before ? 100 - width : 0, width);
}

static void write_box(const struct picture *picture, const struct box *box)
{
    const struct flame_function *function = flame_function(picture->profile, box->function);
    const double width = box->depth ? percent_of(box->weight, picture->whole) : 100;
    struct buffer *out = picture->out;
    buffer_printf(out, "<svg class=\"%s shade%u%s%s\" x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%d\"",
                  picture->is_comparison && box->depth ? "same" : flame_kind_name(function->kind),
                  function->name % SHADES, function->is_inferred ? " inferred" : "",
                  width < 2 ? " narrow" : "", percent_of(box->start, picture->whole),
                  (picture->boxes.depth - box->depth) * ROW_HEIGHT, width, ROW_HEIGHT - 1);
    buffer_append_string(out, " data-binary=\"");
    append_text(picture, function->binary);
    buffer_append_string(out, "\">");
    write_tooltip(picture, box);
    buffer_append_string(out, "<rect width=\"100%\" height=\"100%\" rx=\"2\"/>");
    if (picture->is_comparison)
        write_change(picture, box);
    const bool is_gone = box->weight_before && box->weight_before == box->weight;
    buffer_printf(out, "<text%s x=\"4\" y=\"12.5\">", is_gone ? " class=\"gone\"" : "");
    append_text(picture, function->short_name);
    buffer_append_string(out, "</text></svg>\n");
}

static void write_legend(const struct picture *picture)
{
    static const char *const legends[][LEGEND_SIZE][2] = {
        {{"program", "program"},
         {"library", "library"},
         {"kernel", "kernel"},
         {"inline", "inlined"},
         {"jit", "JIT"}},
        {{"shrunk", "shrunk"}, {"same", "same"}, {"grown", "grown"}, {"grown unsure", "faint: may be noise"}},
    };
    for (int i = 0; i < LEGEND_SIZE && legends[picture->is_comparison][i][0]; i++) {
        const char *const *entry = legends[picture->is_comparison][i];
        const int x = MARGIN + i * LEGEND_STEP;
        buffer_printf(picture->out,
                      "<g class=\"%s\"><rect x=\"%d\" y=\"9\" width=\"12\" height=\"12\" rx=\"2\"/>"
                      "<text class=\"note\" x=\"%d\" y=\"19\">%s</text></g>\n",
                      entry[0], x, x + 18, entry[1]);
    }
}

/* Breaks it at spaces, but the last line takes all that is left. Returns where a next line would stand. */
static unsigned write_note(struct buffer *out, const char *text, unsigned y, unsigned most_lines)
{
    for (; *text; y += ROW_HEIGHT, text += *text == ' ') {
        const char *space = --most_lines && strlen(text) > NOTE_SIZE ? memrchr(text, ' ', NOTE_SIZE) : NULL;
        const size_t size = space ? (size_t)(space - text) : strlen(text);
        buffer_printf(out, "<text class=\"note\" x=\"%d\" y=\"%u\">", MARGIN, y);
        append_escaped(out, text, size);
        buffer_append_string(out, "</text>\n");
        text += size;
    }
    return y;
}

static void append_item(struct buffer *list, const char *item)
{
    buffer_printf(list, "%s%s", list->size && *item ? " · " : "", item);
}

/* Returns its height. */
static unsigned write_head(const struct picture *picture)
{
    const struct flame_profile *profile = picture->profile;
    struct buffer *out = picture->out, facts = {0}, origin = {0};
    buffer_printf(out, "<text class=\"title\" x=\"%d\" y=\"30\">", MARGIN);
    append_text(picture, profile->title);
    buffer_append_string(out, "</text>\n");
    array_for_each (fact, &profile->facts)
        append_item(&facts, flame_text(profile, fact->text));
    append_item(&origin, flame_text(profile, profile->machine));
    append_item(&origin, flame_text(profile, profile->command));
    unsigned y = write_note(out, buffer_string(&facts), NOTES_TOP, MAX_NOTE_LINES);
    y = write_note(out, buffer_string(&origin), y, 1) - ROW_HEIGHT + 5;
    buffer_printf(out, "<g id=\"tools\" transform=\"translate(0 %u)\">\n", y);
    write_legend(picture);
    buffer_printf(out, "<text id=\"details\" x=\"%d\" y=\"45\"/>\n</g>\n", MARGIN);
    buffer_deinit(&facts);
    buffer_deinit(&origin);
    return y + TOOLS_HEIGHT;
}

void picture_write(struct flame_profile *profile, struct sink *sink)
{
    struct buffer head = {0};
    struct picture picture = {profile, &profile->measures.items[profile->first_measure],
                              .is_comparison = profile->verdicts.count != 0, .out = &head};
    const unsigned head_height = write_head(&picture);
    picture.out = &sink->buffer;
    boxes_init(&picture.boxes, profile, LEAST_PERCENT);
    picture.whole = picture.boxes.list.items[0].weight;
    const unsigned graph_height = (picture.boxes.depth + 1) * ROW_HEIGHT,
                   height = head_height + graph_height + MARGIN;

    buffer_printf(
        picture.out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n"
        "<style><![CDATA[\n%s]]></style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
        WIDTH, height, WIDTH, height, (const char *)asset_picture_css);
    buffer_append(picture.out, head.data, head.size);
    buffer_deinit(&head);
    buffer_printf(picture.out, "<svg id=\"boxes\"%s x=\"%d\" y=\"%u\" width=\"%d\" height=\"%u\">\n",
                  picture.boxes.is_pruned ? " class=\"pruned\"" : "", MARGIN, head_height, WIDTH - 2 * MARGIN,
                  graph_height);
    for (size_t i = 0; i < picture.boxes.list.count && sink_drain(sink); i++)
        write_box(&picture, &picture.boxes.list.items[i]);
    buffer_printf(picture.out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                  (const char *)asset_picture_js);
    boxes_deinit(&picture.boxes);
}
