#include "output/report/hierarchy.h"

enum {
    INDENT = 3,
};

struct hierarchy {
    const struct columns *columns;
    row_sequel *write_sequel;
    struct pen *pen;
};

/* Rows that agree in the keys so far. */
struct group {
    struct report_row sum; /* the first of them, with the figures of all */
    ARRAY(const struct report_row *) members;
};

struct groups {
    ARRAY(struct group) list;
};

static void add_figures(struct figures *sums, const struct figures *figures, size_t events)
{
    for (size_t i = 0; i < events; i++) {
        sums[i].self = add_weights(sums[i].self, figures[i].self);
        sums[i].in_kernel = add_weights(sums[i].in_kernel, figures[i].in_kernel);
        sums[i].samples += figures[i].samples;
    }
}

/* Rows come in their order, which the stable part of this keeps. */
static int compare_groups(const void *first, const void *second)
{
    const struct group *a = first, *b = second;
    const int order = COMPARE(b->sum.figures->self, a->sum.figures->self);
    return order ? order : COMPARE(a->members.items[0], b->members.items[0]);
}

static void split(const struct rows *rows, const struct group *whole, size_t level, struct groups *parts)
{
    const enum field key = rows->options->keys.items[level];
    struct table numbers = {0};
    array_for_each (member, &whole->members) {
        const uint32_t text = (*member)->cells.text[key];
        const size_t known = (size_t)table_get(&numbers, text), index = known ? known - 1 : parts->list.count;
        array_extend(&parts->list, index + 1);
        struct group *part = &parts->list.items[index];
        if (!known) {
            part->sum = **member;
            part->sum.figures = allocate(rows->totals.count, sizeof *part->sum.figures);
            table_put(&numbers, text, index + 1);
        }
        add_figures(part->sum.figures, (*member)->figures, rows->totals.count);
        array_push(&part->members, *member);
    }
    table_deinit(&numbers);
    if (level >= rows->options->leading_keys)
        array_sort(&parts->list, compare_groups);
}

static void write_level(const struct hierarchy *hierarchy, const struct group *whole, size_t level)
{
    const struct rows *rows = hierarchy->columns->rows;
    const struct field_list *keys = &rows->options->keys;
    struct pen *pen = hierarchy->pen;
    struct groups parts = {0};
    split(rows, whole, level, &parts);
    array_for_each (part, &parts.list) {
        if (columns_show_row(hierarchy->columns, &part->sum)) {
            pen_write_cell(pen, INK_PLAIN, "", level * INDENT);
            columns_write_figures(hierarchy->columns, part->sum.figures, pen);
            pen_write(pen, INK_PLAIN, "  ");
            pen_write(pen, keys->items[level] == KEY_SYM ? INK_BOLD : INK_PLAIN,
                      labels_text(&rows->labels, part->sum.cells.text[keys->items[level]]));
            pen_end_line(pen);
            if (level + 1 < keys->count)
                write_level(hierarchy, part, level + 1);
            else
                hierarchy->write_sequel(rows, &part->sum, pen);
        }
        free(part->sum.figures);
        array_deinit(&part->members);
    }
    array_deinit(&parts.list);
}

void hierarchy_write(const struct columns *columns, row_sequel *write_sequel, struct pen *pen)
{
    const struct field_list *keys = &columns->rows->options->keys;
    columns_write_figures(columns, NULL, pen);
    for (size_t i = 0; i < keys->count; i++) {
        pen_write(pen, INK_PLAIN, i ? " / " : "  ");
        pen_write(pen, INK_BOLD, field_title(keys->items[i]));
    }
    pen_end_line(pen);
    struct group all = {0};
    array_for_each (row, &columns->rows->list)
        array_push(&all.members, row);
    write_level(&(struct hierarchy){columns, write_sequel, pen}, &all, 0);
    array_deinit(&all.members);
}
