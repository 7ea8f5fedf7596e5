#include "screen/outline.h"

#define MARGIN "     "

enum {
    SIGN_WIDTH = 2,
    SHARE_WIDTH = 7,
};

void outline_deinit(struct outline *outline)
{
    columns_deinit(&outline->columns);
    array_deinit(&outline->lines);
    table_deinit(&outline->openings);
    array_deinit(&outline->owners);
}

static uint64_t extend_id(uint64_t id, const char *text)
{
    for (id = hash_u64(id + 1); *text; text++)
        id = hash_u64(id ^ (uint8_t)*text);
    return id;
}

static uint64_t id_of_row(const struct rows *rows, const struct report_row *row)
{
    uint64_t id = 0;
    for (size_t key = 0; key < KEY_COUNT; key++)
        id = extend_id(id, labels_text(&rows->labels, row->cells.text[key]));
    return id;
}

static enum opening opening_of(const struct outline *outline, uint64_t id, enum opening above)
{
    const enum opening own = (enum opening)table_get(&outline->openings, id);
    if (above == OPENING_WHOLE && own != OPENING_CLOSED)
        return OPENING_WHOLE;
    return own ? own : OPENING_CLOSED;
}

static void add_forks(struct outline *outline, size_t owner, const struct branches *branches,
                      enum opening above);

/* Follows `branches`, which it uses up, for as long as there is only one. */
static void add_chain(struct outline *outline, size_t owner, struct branches *branches, enum opening opening)
{
    while (branches->list.count == 1) {
        const struct branch branch = branches->list.items[0];
        const struct outline_line before = outline->lines.items[outline->lines.count - 1];
        array_push(&outline->lines,
                   (struct outline_line){.kind = LINE_SEQUEL,
                                         .id = extend_id(before.id, branch_name(outline->rows, &branch)),
                                         .row = before.row,
                                         .owner = owner,
                                         .branch = branch,
                                         .whole = branches->whole,
                                         .repeats_share =
                                             branch.figures.children == before.branch.figures.children});
        branches_of_branch(outline->rows, &branch, branches);
    }
    add_forks(outline, owner, branches, opening);
}

static void add_forks(struct outline *outline, size_t owner, const struct branches *branches,
                      enum opening above)
{
    const struct outline_line before = outline->lines.items[outline->lines.count - 1];
    array_for_each (branch, &branches->list) {
        const uint64_t id = extend_id(before.id, branch_name(outline->rows, branch));
        const enum opening opening = branch->goes_on ? opening_of(outline, id, above) : OPENING_CLOSED;
        array_push(&outline->lines, (struct outline_line){.kind = LINE_FORK,
                                                          .id = id,
                                                          .row = before.row,
                                                          .owner = owner,
                                                          .can_open = branch->goes_on,
                                                          .is_open = opening != OPENING_CLOSED,
                                                          .branch = *branch,
                                                          .whole = branches->whole,
                                                          .is_last = branch + 1 == branches->list.items +
                                                                                       branches->list.count});
        if (opening == OPENING_CLOSED)
            continue;
        struct branches next = {0};
        branches_of_branch(outline->rows, branch, &next);
        add_chain(outline, outline->lines.count - 1, &next, opening);
        array_deinit(&next.list);
    }
}

static void add_row(struct outline *outline, const struct report_row *row)
{
    const size_t line = outline->lines.count;
    const uint64_t id = id_of_row(outline->rows, row);
    array_push(&outline->lines, (struct outline_line){.kind = LINE_ROW,
                                                      .id = id,
                                                      .row = row,
                                                      .owner = line,
                                                      .can_open = rows_graph_weight(outline->rows, row) > 0,
                                                      .is_open = row->has_graph});
    if (!row->has_graph)
        return;
    struct branches branches = {0};
    struct walker *walkers = branches_of_row(outline->rows, row, &branches);
    add_chain(outline, line, &branches, opening_of(outline, id, OPENING_OPEN));
    array_deinit(&branches.list);
    free(walkers);
}

void outline_build(struct outline *outline, struct rows *rows, size_t width)
{
    outline->rows = rows;
    outline->lines.count = 0;
    columns_deinit(&outline->columns);
    columns_init(&outline->columns, rows, width);
    array_for_each (row, &rows->list)
        row->has_graph = outline->openings.count &&
                         opening_of(outline, id_of_row(rows, row), OPENING_OPEN) != OPENING_CLOSED;
    rows_find_occurrences(rows);
    size_t left = rows->options->most_rows;
    array_for_each (row, &rows->list) {
        if (left && columns_show_row(&outline->columns, row)) {
            add_row(outline, row);
            left--;
        }
    }
}

void outline_set(struct outline *outline, size_t line, enum opening opening)
{
    table_put(&outline->openings, outline->lines.items[line].id, opening);
}

const struct report_frame *outline_frame(const struct outline *outline, size_t line)
{
    const struct outline_line *at = &outline->lines.items[line];
    return &outline->rows->labels.frames.items[at->kind == LINE_ROW ? at->row->frame : at->branch.frame];
}

void outline_write_titles(const struct outline *outline, struct pen *pen)
{
    pen_write(pen, INK_PLAIN, " ");
    columns_write_titles(&outline->columns, pen);
}

static void write_stems(struct outline *outline, const struct outline_line *line, struct pen *pen)
{
    const struct outline_line *lines = outline->lines.items;
    outline->owners.count = 0;
    for (size_t owner = line->owner; lines[owner].kind != LINE_ROW; owner = lines[owner].owner)
        array_push(&outline->owners, owner);
    pen_write(pen, INK_PLAIN, MARGIN);
    for (size_t i = outline->owners.count; i--;)
        pen_write(pen, INK_FAINT, fork_drawing(&pen->style, lines[outline->owners.items[i]].is_last).stem);
    if (line->kind == LINE_FORK)
        pen_write(pen, INK_FAINT, fork_drawing(&pen->style, line->is_last).fork);
}

void outline_write_line(struct outline *outline, size_t line, struct pen *pen)
{
    const struct outline_line *at = &outline->lines.items[line];
    const char *sign = !at->can_open ? " " : at->is_open ? "-" : "+";
    if (at->kind == LINE_ROW) {
        pen_write(pen, INK_FAINT, sign);
        columns_write_row(&outline->columns, at->row, pen);
        return;
    }
    write_stems(outline, at, pen);
    if (at->repeats_share)
        pen_write_cell(pen, INK_PLAIN, "", SHARE_WIDTH);
    else
        branch_write_value(outline->rows, &at->branch, at->whole, SHARE_WIDTH, pen);
    pen_write(pen, INK_PLAIN, " ");
    pen_write_cell(pen, INK_FAINT, sign, SIGN_WIDTH);
    branch_write_name(outline->rows, &at->branch, pen);
}
