#include "output/flamegraph/tree.h"

#include "base/file.h"
#include "output/frame_text.h"
#include "output/summary.h"
#include "profile/paths.h"

/* Kinds go on from enum code_origin. */
enum {
    KIND_INLINE = ORIGIN_NONE + 1,
    KIND_THREAD,
};

struct flame_location {
    uint32_t function, source;
};

struct tree_builder {
    struct flame_tree *tree;
    bool splits_lines;
    ARRAY(struct flame_location) locations; /* by the label of a frame */
    struct table children;                  /* parent and function, to the node */
};

const char *flame_kind_name(uint32_t kind)
{
    static const char *const names[] = {
        [ORIGIN_PROGRAM] = "program", [ORIGIN_LIBRARY] = "library", [ORIGIN_KERNEL] = "kernel",
        [ORIGIN_JIT] = "jit",         [ORIGIN_NONE] = "marker",     [KIND_INLINE] = "inline",
        [KIND_THREAD] = "thread",
    };
    return names[kind];
}

static uint32_t add_heading(struct flame_tree *tree, const char *name)
{
    append_comm(&tree->texts.draft, name);
    const uint32_t text = texts_take(&tree->texts);
    const struct flame_function function = {.name = text, .short_name = text, .kind = KIND_THREAD};
    return intern(&tree->functions, &function, sizeof function);
}

static uint32_t label_thread(void *context, const struct tally_thread *thread)
{
    struct flame_tree *tree = ((struct tree_builder *)context)->tree;
    append_part(&tree->texts.draft, thread);
    array_push(&tree->threads,
               (struct flame_thread){thread->pid, thread->tid, add_heading(tree, thread->comm)});
    return (uint32_t)tree->threads.count - 1;
}

static uint32_t name_function(struct tree_builder *builder, const struct named_frame *frame, bool shorten)
{
    struct texts *texts = &builder->tree->texts;
    append_function(&texts->draft, frame, shorten);
    if (builder->splits_lines)
        append_source_note(&texts->draft, frame);
    return texts_take(texts);
}

static uint32_t label_frame(void *context, const struct named_frame *frame)
{
    struct tree_builder *builder = context;
    struct texts *texts = &builder->tree->texts;
    struct flame_function function = {.kind = frame->is_inlined ? KIND_INLINE : frame->origin,
                                      .is_inferred = frame->is_inferred};
    function.name = name_function(builder, frame, false);
    function.short_name = name_function(builder, frame, true);
    function.binary = texts_add_printable(texts, frame->binary ? binary_short_name(frame->binary) : "");
    if (frame->file) {
        buffer_append_printable(&texts->draft, frame->file);
        buffer_printf(&texts->draft, ":%u", frame->line);
    }
    const uint32_t number = intern(&builder->tree->functions, &function, sizeof function);
    array_push(&builder->locations, (struct flame_location){number, texts_take(texts)});
    return (uint32_t)builder->locations.count - 1;
}

/* A weighted majority vote, which needs no count for each line. */
static void weigh_node(struct flame_node *node, uint32_t source, const struct call_path *path)
{
    node->weight = add_weights(node->weight, path->weight);
    node->samples += path->samples;
    if (node->source == source) {
        node->lead = add_weights(node->lead, path->weight);
    } else if (node->lead >= path->weight) {
        node->lead -= path->weight;
    } else {
        node->lead = path->weight - node->lead;
        node->source = source;
    }
}

static void add_path(struct tree_builder *builder, const struct call_path *path)
{
    struct flame_tree *tree = builder->tree;
    uint32_t node = 0;
    weigh_node(&tree->nodes.items[0], 0, path);
    for (size_t i = 0; i < path->count; i++) {
        const struct flame_location location =
            i ? builder->locations.items[path->labels[i]]
              : (struct flame_location){tree->threads.items[path->labels[0]].function, 0};
        const uint32_t parent = node;
        const uint64_t key = (uint64_t)parent << 32 | location.function;
        node = (uint32_t)table_get(&builder->children, key);
        if (!node) {
            node = (uint32_t)tree->nodes.count;
            array_push(&tree->nodes, (struct flame_node){.parent = parent, .function = location.function});
            table_put(&builder->children, key, node);
        }
        weigh_node(&tree->nodes.items[node], location.source, path);
    }
    array_push(&tree->leaves, (struct flame_leaf){node, path->labels[0], path->weight, path->samples});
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

static void describe(struct flame_tree *tree, const struct tally *tally, const char *title)
{
    const struct store_recording *recording = &tally->recording;
    struct texts *texts = &tree->texts;
    tree->title = texts_add_printable(texts, title ? title : path_name(recording->name));
    tree->command = texts_add_printable(texts, recording->command_line ? recording->command_line : "");
    tree->machine = describe_machine(texts, tally);
    summary_append_totals(&texts->draft, tally);
    tree->totals = texts_take(texts);
    if (tally->other_events.count)
        buffer_append_string(&texts->draft, "not shown: ");
    summary_append_other_events(&texts->draft, tally);
    tree->other_events = texts_take(texts);
    summary_append_quality(&texts->draft, &tally->summary);
    tree->quality = texts_take(texts);
}

void flame_tree_init(struct flame_tree *tree, const struct tally *tally, struct names *names,
                     const struct flamegraph_options *options)
{
    *tree = (struct flame_tree){0};
    texts_take(&tree->texts);
    describe(tree, tally, options->title);
    array_push(&tree->nodes, (struct flame_node){.function = add_heading(tree, "all")});

    struct tree_builder builder = {.tree = tree, .splits_lines = options->splits_lines};
    struct paths paths = {0};
    paths_build(&paths, tally, names, &(struct labeller){label_thread, label_frame, &builder});
    array_for_each (path, &paths.list)
        add_path(&builder, path);
    paths_deinit(&paths);
    array_deinit(&builder.locations);
    table_deinit(&builder.children);
}

void flame_tree_deinit(struct flame_tree *tree)
{
    texts_deinit(&tree->texts);
    interner_deinit(&tree->functions);
    array_deinit(&tree->nodes);
    array_deinit(&tree->threads);
    array_deinit(&tree->leaves);
}
