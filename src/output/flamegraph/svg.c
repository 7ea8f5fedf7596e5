/* Each box is an <svg> element of its own: that cuts its text, and assets/picture.js zooms by moving it. */
#include "output/flamegraph/assets.h"
#include "output/flamegraph/tree.h"
#include "output/summary.h"

#define LEAST_PERCENT 0.01

enum {
    WIDTH = 1200,
    MARGIN = 16,
    HEAD_HEIGHT = 112,
    ROW_HEIGHT = 18,
    LEGEND_STEP = 90,
    SHADES = 4,
};

struct box {
    uint32_t node, depth;
    uint64_t start;      /* the weight to its left */
    uint64_t next_start; /* of its next child */
};

struct picture {
    const struct tally *tally;
    struct flame_tree tree;
    ARRAY(struct box) boxes;
    uint32_t depth;
    struct buffer *out;
};

static void append_escaped(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&')
            buffer_append_string(out, *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;");
        else
            buffer_append_char(out, *text);
    }
}

static const char *name_of(const struct flame_tree *tree, const struct flame_node *node)
{
    return texts_get(&tree->texts, flame_function(tree, node->function)->name);
}

/* Parents first, and the children of each by name. */
static int compare_boxes(const void *first, const void *second, void *context)
{
    const struct flame_tree *tree = context;
    const uint32_t x = ((const struct box *)first)->node, y = ((const struct box *)second)->node;
    const struct flame_node *a = &tree->nodes.items[x], *b = &tree->nodes.items[y];
    const int order =
        a->parent != b->parent ? COMPARE(a->parent, b->parent) : strcmp(name_of(tree, a), name_of(tree, b));
    return order ? order : COMPARE(x, y);
}

static void lay_out(struct picture *picture)
{
    const struct flame_node *nodes = picture->tree.nodes.items;
    array_push(&picture->boxes, (struct box){0});
    for (uint32_t i = 1; i < picture->tree.nodes.count; i++) {
        if (percent_of(nodes[i].weight, nodes[0].weight) >= LEAST_PERCENT)
            array_push(&picture->boxes, (struct box){.node = i});
    }
    struct box *boxes = picture->boxes.items;
    qsort_r(boxes + 1, picture->boxes.count - 1, sizeof *boxes, compare_boxes, &picture->tree);

    uint32_t *box_of_node = allocate(picture->tree.nodes.count, sizeof *box_of_node);
    for (uint32_t i = 1; i < picture->boxes.count; i++) {
        struct box *box = &boxes[i], *parent = &boxes[box_of_node[nodes[box->node].parent]];
        box_of_node[box->node] = i;
        box->depth = parent->depth + 1;
        box->start = box->next_start = parent->next_start;
        parent->next_start += nodes[box->node].weight;
        picture->depth = MAX(picture->depth, box->depth);
    }
    free(box_of_node);
}

static void write_tooltip(const struct picture *picture, const struct flame_node *node)
{
    const struct flame_tree *tree = &picture->tree;
    const struct flame_function *function = flame_function(tree, node->function);
    struct buffer *out = picture->out;
    buffer_append_string(out, "<title>");
    append_escaped(out, name_of(tree, node));
    buffer_printf(out, "\n%.2f%%, ", percent_of(node->weight, picture->tally->weight));
    if (!tally_counts_samples(picture->tally)) {
        summary_append_weight(out, picture->tally, node->weight);
        buffer_append_string(out, ", ");
    }
    summary_append_samples(out, node->samples);
    const uint32_t places[] = {function->binary, node->source};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        buffer_append_string(out, places[i] ? "\n" : "");
        append_escaped(out, texts_get(&tree->texts, places[i]));
    }
    buffer_append_string(out, function->is_inferred ? "\ninferred from other samples</title>" : "</title>");
}

static void write_box(const struct picture *picture, const struct box *box)
{
    const struct flame_tree *tree = &picture->tree;
    const struct flame_node *node = &tree->nodes.items[box->node];
    const struct flame_function *function = flame_function(tree, node->function);
    const uint64_t total = picture->tally->weight;
    const double width = box->node ? percent_of(node->weight, total) : 100;
    struct buffer *out = picture->out;
    buffer_printf(out, "<svg class=\"%s shade%u%s%s\" x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%d\">",
                  flame_kind_name(function->kind), function->name % SHADES,
                  function->is_inferred ? " inferred" : "", width < 2 ? " narrow" : "",
                  percent_of(box->start, total), (picture->depth - box->depth) * ROW_HEIGHT, width,
                  ROW_HEIGHT - 1);
    write_tooltip(picture, node);
    buffer_append_string(out, "<rect width=\"100%\" height=\"100%\" rx=\"2\"/><text x=\"4\" y=\"12.5\">");
    append_escaped(out, texts_get(&tree->texts, function->short_name));
    buffer_append_string(out, "</text></svg>\n");
}

static void write_text_line(const struct picture *picture, const char *style, int y, const uint32_t texts[3])
{
    buffer_printf(picture->out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", style, MARGIN, y);
    for (size_t i = 0; i < 3; i++) {
        buffer_append_string(picture->out, i && texts[i] && (texts[0] || texts[i - 1]) ? " · " : "");
        append_escaped(picture->out, texts_get(&picture->tree.texts, texts[i]));
    }
    buffer_append_string(picture->out, "</text>\n");
}

static void write_head(const struct picture *picture)
{
    const struct flame_tree *tree = &picture->tree;
    write_text_line(picture, "title", 30, (uint32_t[3]){tree->title});
    write_text_line(picture, "note", 52, (uint32_t[3]){tree->totals, tree->quality, tree->other_events});
    write_text_line(picture, "note", 70, (uint32_t[3]){tree->machine, tree->command});
    static const char *const legend[] = {"program", "library", "kernel", "inline", "jit"};
    for (int i = 0; i < (int)COUNT_OF(legend); i++) {
        const int x = MARGIN + i * LEGEND_STEP;
        buffer_printf(picture->out,
                      "<g class=\"%s\"><rect x=\"%d\" y=\"84\" width=\"12\" height=\"12\" rx=\"2\"/>"
                      "<text class=\"note\" x=\"%d\" y=\"94\">%s</text></g>\n",
                      legend[i], x, x + 18, legend[i]);
    }
    buffer_printf(picture->out, "<text id=\"search\" x=\"%d\" y=\"94\"/>\n", WIDTH - MARGIN);
}

void flamegraph_write_svg(const struct tally *tally, struct names *names,
                          const struct flamegraph_options *options, struct sink *sink)
{
    struct picture picture = {.tally = tally, .out = &sink->buffer};
    flame_tree_init(&picture.tree, tally, names, options);
    lay_out(&picture);
    const unsigned graph_height = (picture.depth + 1) * ROW_HEIGHT,
                   height = HEAD_HEIGHT + graph_height + MARGIN;

    buffer_printf(
        picture.out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n"
        "<style><![CDATA[\n%s]]></style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
        WIDTH, height, WIDTH, height, (const char *)asset_picture_css);
    write_head(&picture);
    buffer_printf(picture.out, "<svg id=\"boxes\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%u\">\n", MARGIN,
                  HEAD_HEIGHT, WIDTH - 2 * MARGIN, graph_height);
    for (size_t i = 0; i < picture.boxes.count && sink_drain(sink); i++)
        write_box(&picture, &picture.boxes.items[i]);
    buffer_printf(picture.out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                  (const char *)asset_picture_js);

    array_deinit(&picture.boxes);
    flame_tree_deinit(&picture.tree);
}
