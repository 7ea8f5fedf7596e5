#include "output/flamegraph/picture/boxes.h"

#include "output/flamegraph/model/preorder.h"
#include "output/summary.h"

/* A box whose rows have not all come yet. */
struct open_box {
    size_t index;
    ARRAY(struct box_line) lines; /* the heaviest first */
};

struct box_builder {
    struct boxes *boxes;
    const struct flame_profile *profile;
    double least_weight;
    ARRAY(struct open_box) open; /* by depth; those from `depth` on only keep their memory */
    size_t depth;
};

static void open_box(struct box_builder *builder, uint32_t function)
{
    array_extend(&builder->open, builder->depth + 1);
    struct open_box *open = &builder->open.items[builder->depth];
    open->index = builder->boxes->list.count;
    open->lines.count = 0;
    array_push(&builder->boxes->list, (struct box){.function = function,
                                                   .depth = (uint32_t)builder->depth,
                                                   .parent = builder->depth ? (uint32_t)open[-1].index : 0});
    builder->depth++;
}

/* The children of a narrow box were narrow too, so it is the last of the list. */
static void close_box(struct box_builder *builder)
{
    struct boxes *boxes = builder->boxes;
    const struct open_box *open = &builder->open.items[--builder->depth];
    struct box *box = &boxes->list.items[open->index];
    if (box->depth && (!box->weight || (double)box->weight < builder->least_weight)) {
        boxes->is_pruned |= box->weight != 0;
        boxes->list.count--;
        return;
    }
    for (size_t i = 0; i < MIN(open->lines.count, (size_t)BOX_LINES); i++)
        box->lines[i] = open->lines.items[i];
    boxes->depth = MAX(boxes->depth, box->depth);
}

static void weigh_line(struct open_box *open, uint32_t frame, uint64_t weight)
{
    size_t at = 0;
    while (at < open->lines.count && open->lines.items[at].frame != frame)
        at++;
    if (at == open->lines.count)
        array_push(&open->lines, (struct box_line){frame, 0});
    const struct box_line line = {frame, add_weights(open->lines.items[at].weight, weight)};
    for (; at && open->lines.items[at - 1].weight < line.weight; at--)
        open->lines.items[at] = open->lines.items[at - 1];
    open->lines.items[at] = line;
}

static void add_row(struct box_builder *builder, const struct preorder_step *step, struct flame_row row)
{
    for (size_t i = 0; i < step->left; i++)
        close_box(builder);
    for (size_t i = step->shared; i < step->stack.count; i++)
        open_box(builder, flame_frame(builder->profile, step->stack.items[i])->function);
    for (size_t depth = 0; depth < builder->depth; depth++) {
        struct open_box *open = &builder->open.items[depth];
        struct box *box = &builder->boxes->list.items[open->index];
        box->weight = add_weights(box->weight, row.weight);
        const uint64_t self = depth == step->stack.count ? row.weight : 0;
        box->self = add_weights(box->self, self);
        if (row.series == SERIES_BEFORE) {
            box->weight_before = add_weights(box->weight_before, row.weight);
            box->self_before = add_weights(box->self_before, self);
        }
        box->samples += row.samples;
        if (depth && flame_frame(builder->profile, step->stack.items[depth - 1])->file)
            weigh_line(open, step->stack.items[depth - 1], row.weight);
    }
}

static const char *name_of(const struct box_builder *builder, const struct box *box)
{
    return flame_text(builder->profile, flame_function(builder->profile, box->function)->name);
}

/* Parents first, and the children of each by name. */
static int compare_boxes(const void *first, const void *second, void *context)
{
    const struct box *a = *(struct box *const *)first, *b = *(struct box *const *)second;
    const int order = a->parent != b->parent ? COMPARE(a->parent, b->parent)
                                             : strcmp(name_of(context, a), name_of(context, b));
    return order ? order : COMPARE(a->function, b->function);
}

static void lay_out(struct box_builder *builder)
{
    struct box *list = builder->boxes->list.items;
    ARRAY(struct box *) children = {0};
    for (size_t i = 1; i < builder->boxes->list.count; i++)
        array_push(&children, &list[i]);
    array_sort_with(&children, compare_boxes, builder);
    const struct box *last = NULL;
    array_for_each (child, &children) {
        const bool is_first = !last || last->parent != (*child)->parent;
        (*child)->start = is_first ? list[(*child)->parent].start : add_weights(last->start, last->weight);
        last = *child;
    }
    array_deinit(&children);
}

void boxes_init(struct boxes *boxes, struct flame_profile *profile, double least_percent)
{
    *boxes = (struct boxes){0};
    uint64_t whole = 0;
    for (uint32_t i = 0; i < profile->row_count; i++)
        whole = add_weights(whole, profile->row(profile, i).weight);
    struct box_builder builder = {boxes, profile, .least_weight = (double)whole * least_percent / 100};
    open_box(&builder, 0);
    struct preorder order;
    preorder_init(&order, profile, NODE_OF_FUNCTION);
    for (struct preorder_step step; preorder_next(&order, &step);)
        add_row(&builder, &step, profile->row(profile, step.row));
    preorder_deinit(&order);
    while (builder.depth)
        close_box(&builder);
    lay_out(&builder);
    array_for_each (open, &builder.open)
        array_deinit(&open->lines);
    array_deinit(&builder.open);
}

void boxes_deinit(struct boxes *boxes)
{
    array_deinit(&boxes->list);
}
