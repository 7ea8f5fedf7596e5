/* Comparing two rows would mean making both stacks. Instead each row of a run is compared with one pivot, and
 * the run is sorted by where and how they part from it. Those that part in the same way are a run of the next
 * round. A pivot tends to lie on the heaviest path, so there are few rounds, however deep the stacks are. */
#include "output/flamegraph/model/preorder.h"

struct ordered_row {
    uint32_t shared; /* with the pivot */
    uint32_t next;   /* the node after those, plus one; zero if the stack ends there */
    uint32_t row;
};

struct row_run {
    uint32_t first, end;
};

static uint32_t node_of(const struct preorder *order, uint32_t frame)
{
    return order->identity == NODE_OF_FRAME ? frame : flame_frame(order->profile, frame)->function;
}

static size_t count_shared(const struct preorder *order, struct frame_numbers stack)
{
    const size_t most = MIN(stack.count, order->nodes.count);
    size_t shared = 0;
    while (shared < most && node_of(order, stack.items[shared]) == order->nodes.items[shared])
        shared++;
    return shared;
}

static void remember(struct preorder *order, struct frame_numbers stack, size_t shared)
{
    order->nodes.count = shared;
    for (size_t i = shared; i < stack.count; i++)
        array_push(&order->nodes, node_of(order, stack.items[i]));
}

static int compare_partings(const struct ordered_row *a, const struct ordered_row *b)
{
    return a->shared != b->shared ? COMPARE(a->shared, b->shared) : COMPARE(a->next, b->next);
}

static int compare_rows(const void *first, const void *second)
{
    const struct ordered_row *a = first, *b = second;
    const int order = compare_partings(a, b);
    return order ? order : COMPARE(a->row, b->row);
}

static void sort_around_pivot(struct preorder *order, struct ordered_row *rows, uint32_t count)
{
    struct flame_profile *profile = order->profile;
    remember(order, profile->stack(profile, rows[count / 2].row), 0);
    for (struct ordered_row *row = rows; row < rows + count; row++) {
        const struct frame_numbers stack = profile->stack(profile, row->row);
        row->shared = (uint32_t)count_shared(order, stack);
        row->next = row->shared < stack.count ? node_of(order, stack.items[row->shared]) + 1 : 0;
    }
    qsort(rows, count, sizeof *rows, compare_rows);
}

void preorder_init(struct preorder *order, struct flame_profile *profile, enum node_identity identity)
{
    struct ordered_row *rows = allocate(profile->row_count, sizeof *rows);
    *order = (struct preorder){.profile = profile, .identity = identity, .rows = rows};
    for (uint32_t i = 0; i < profile->row_count; i++)
        rows[i].row = i;
    ARRAY(struct row_run) unsorted = {0};
    if (profile->row_count)
        array_push(&unsorted, (struct row_run){0, profile->row_count});
    while (unsorted.count) {
        const struct row_run run = unsorted.items[--unsorted.count];
        sort_around_pivot(order, rows + run.first, run.end - run.first);
        for (uint32_t first = run.first, end = first; first < run.end; first = end) {
            while (end < run.end && !compare_partings(&rows[first], &rows[end]))
                end++;
            if (rows[first].next && end - first > 1)
                array_push(&unsorted, (struct row_run){first, end});
        }
    }
    array_deinit(&unsorted);
    order->nodes.count = 0;
}

void preorder_deinit(struct preorder *order)
{
    free(order->rows);
    array_deinit(&order->nodes);
}

bool preorder_next(struct preorder *order, struct preorder_step *step)
{
    if (order->next == order->profile->row_count)
        return false;
    step->row = order->rows[order->next++].row;
    step->stack = order->profile->stack(order->profile, step->row);
    step->shared = count_shared(order, step->stack);
    step->left = order->nodes.count - step->shared;
    remember(order, step->stack, step->shared);
    return true;
}
