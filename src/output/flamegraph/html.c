/* Fills the slots of assets/page.html. Whatever comes from the recording goes in as JSON, which
 * assets/model.js reads; the page's scripts only ever show it as text. */
#include "output/flamegraph/assets.h"
#include "output/flamegraph/tree.h"
#include "output/json.h"

static void write_about(struct json *json, const struct flame_tree *tree, const struct tally *tally)
{
    const struct texts *texts = &tree->texts;
    json_begin_object(json, "about");
    json_string(json, "title", texts_get(texts, tree->title));
    json_string(json, "command", texts_get(texts, tree->command));
    json_string(json, "totals", texts_get(texts, tree->totals));
    json_string(json, "machine", texts_get(texts, tree->machine));
    json_string(json, "otherEvents", texts_get(texts, tree->other_events));
    json_string(json, "quality", texts_get(texts, tree->quality));
    json_string(json, "unit", tally_unit(tally));
    json_unsigned(json, "samples", tally->summary.samples);
    json_unsigned(json, "lost", tally->summary.lost);
    json_unsigned(json, "complete", tally->summary.ends[END_ROOT]);
    json_end_object(json);
}

static void write_names(struct json *json, const struct flame_tree *tree)
{
    json_begin_array(json, "texts");
    for (uint32_t i = 0; i < tree->texts.table.keys.count; i++)
        json_string(json, NULL, texts_get(&tree->texts, i));
    json_end_array(json);

    json_begin_array(json, "functions");
    for (uint32_t i = 0; i < tree->functions.keys.count; i++) {
        const struct flame_function *function = flame_function(tree, i);
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, function->name);
        json_unsigned(json, NULL, function->short_name);
        json_unsigned(json, NULL, function->binary);
        json_string(json, NULL, flame_kind_name(function->kind));
        json_bool(json, NULL, function->is_inferred);
        json_end_array(json);
    }
    json_end_array(json);

    json_begin_array(json, "threads");
    array_for_each (thread, &tree->threads) {
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, thread->function);
        json_unsigned(json, NULL, (uint32_t)thread->tid);
        json_end_array(json);
    }
    json_end_array(json);
}

/* Flat arrays, with three numbers for a node and four for a leaf: there may be millions. */
static void write_stacks(struct json *json, const struct flame_tree *tree, struct sink *sink)
{
    json_begin_array(json, "nodes");
    for (size_t i = 0; i < tree->nodes.count && sink_drain(sink); i++) {
        const struct flame_node *node = &tree->nodes.items[i];
        json_unsigned(json, NULL, i - node->parent);
        json_unsigned(json, NULL, node->function);
        json_unsigned(json, NULL, node->source);
    }
    json_end_array(json);

    json_begin_array(json, "leaves");
    array_for_each (leaf, &tree->leaves) {
        json_unsigned(json, NULL, leaf->node);
        json_unsigned(json, NULL, leaf->thread);
        json_unsigned(json, NULL, leaf->weight);
        json_unsigned(json, NULL, leaf->samples);
    }
    json_end_array(json);
}

/* Copies the page up to `slot`, and returns what follows it. */
static const char *copy_up_to(struct buffer *out, const char *page, const char *slot)
{
    const char *found = strstr(page, slot);
    buffer_append(out, page, (size_t)(found - page));
    return found + strlen(slot);
}

void flamegraph_write_html(const struct tally *tally, struct names *names,
                           const struct flamegraph_options *options, struct sink *sink)
{
    struct flame_tree tree;
    flame_tree_init(&tree, tally, names, options);
    struct buffer *out = &sink->buffer;

    const char *page = copy_up_to(out, (const char *)asset_page_html, "/* STYLE */");
    buffer_append_string(out, (const char *)asset_page_css);

    page = copy_up_to(out, page, "/* PROFILE */");
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    write_about(&json, &tree, tally);
    write_names(&json, &tree);
    write_stacks(&json, &tree, sink);
    json_end_object(&json);

    page = copy_up_to(out, page, "/* SCRIPTS */");
    const unsigned char *scripts[] = {asset_model_js, asset_painter_js, asset_panels_js, asset_page_js};
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        buffer_append_string(out, (const char *)scripts[i]);
    buffer_append_string(out, page);
    flame_tree_deinit(&tree);
}
