#include "output/report/branches.h"

#include "output/summary.h"

#define FINISHED UINT32_MAX

static uint32_t text_at(const struct rows *rows, const struct call_path *path, uint32_t position)
{
    return position ? rows_frame(rows, path, position)->graph_text : FINISHED;
}

static uint32_t next_position(const struct rows *rows, const struct walker *walker)
{
    return rows_next_position(rows, walker->path, walker->position);
}

static int compare_walkers(const void *a, const void *b)
{
    return COMPARE(((const struct walker *)a)->text, ((const struct walker *)b)->text);
}

static int compare_branches(const void *first, const void *second)
{
    const struct branch *a = first, *b = second;
    const int order = COMPARE(b->figures.children, a->figures.children);
    return order ? order : compare_walkers(a->walkers, b->walkers);
}

/* Also takes the walker past the frame's calls of itself, so that recursion of any depth is one line. */
static void join_branch(const struct rows *rows, struct branch *branch, struct walker *walker)
{
    const struct call_path *path = walker->path;
    uint32_t next;
    for (;; walker->position = next) {
        const struct report_frame *frame = rows_frame(rows, path, walker->position);
        branch->is_inlined &= frame->is_inlined;
        branch->is_inferred &= frame->is_inferred;
        next = next_position(rows, walker);
        if (text_at(rows, path, next) != walker->text)
            break;
        branch->is_recursive |= !frame->is_inlined;
    }
    branch->count++;
    branch->goes_on |= next != 0;
    branch->samples += path->samples;
    branch->figures.children = add_weights(branch->figures.children, path->weight);
    if (rows->options->graph == GRAPH_DOWNWARDS ? !next : walker->began_at_sample)
        figures_add_self(&branch->figures, rows, path);
}

/* By the frames that the stem's walkers stand on. */
static void group_walkers(const struct rows *rows, const struct branch *stem, struct branches *branches)
{
    struct walker *const walkers = stem->walkers, *const end = walkers + stem->count;
    bool is_sorted = true;
    for (struct walker *walker = walkers; walker < end; walker++) {
        walker->text = text_at(rows, walker->path, walker->position);
        is_sorted &= walker == walkers || walker[-1].text <= walker->text;
    }
    if (!is_sorted)
        qsort(walkers, stem->count, sizeof *walkers, compare_walkers);

    branches->list.count = 0;
    branches->whole = rows->options->form == FORM_FRACTAL ? stem->figures.children : rows->totals.items[0];
    for (struct walker *walker = walkers; walker < end && walker->text != FINISHED;) {
        struct branch branch = {.walkers = walker,
                                .frame = walker->path->labels[walker->position],
                                .is_inlined = true,
                                .is_inferred = true};
        for (; walker < end && walker->text == branch.walkers->text; walker++)
            join_branch(rows, &branch, walker);
        if (percent_of(branch.figures.children, branches->whole) >= rows->options->graph_limit)
            array_push(&branches->list, branch);
    }
    array_sort(&branches->list, compare_branches);
}

void branches_of_branch(const struct rows *rows, const struct branch *stem, struct branches *branches)
{
    for (size_t i = 0; i < stem->count; i++)
        stem->walkers[i].position = next_position(rows, &stem->walkers[i]);
    group_walkers(rows, stem, branches);
}

/* A row that says all that the graph would of its frame need not repeat it. */
static bool names_own_frame(const struct report_options *options)
{
    if (options->detail == BY_ADDRESS)
        return report_has_key(options, KEY_SYMOFF);
    return report_has_key(options, options->repeats_row ? KEY_SRCLINE : KEY_SYM);
}

struct walker *branches_of_row(const struct rows *rows, const struct report_row *row,
                               struct branches *branches)
{
    const bool from_root = graph_starts_at_root(rows->options);
    struct branch stem = {.walkers = allocate(row->occurrences.count, sizeof(struct walker)),
                          .figures.children = rows_graph_weight(rows, row)};
    array_for_each (occurrence, &row->occurrences) {
        const struct call_path *path = &rows->paths.list.items[occurrence->path];
        stem.walkers[stem.count++] =
            (struct walker){.path = path,
                            .position = from_root ? 1 : occurrence->position,
                            .began_at_sample = occurrence->position + 1 == path->count};
    }
    if (from_root || !names_own_frame(rows->options))
        group_walkers(rows, &stem, branches);
    else
        branches_of_branch(rows, &stem, branches);
    branches->list.count = MIN(branches->list.count, rows->options->most_branches);
    return stem.walkers;
}

const char *branch_name(const struct rows *rows, const struct branch *branch)
{
    return labels_text(&rows->labels, rows->labels.frames.items[branch->frame].graph_text);
}

void branch_write_value(const struct rows *rows, const struct branch *branch, uint64_t whole, size_t width,
                        struct pen *pen)
{
    const enum chain_value value = rows->options->chain_value;
    if (value == VALUE_PERCENT)
        pen_write_percent(pen, percent_of(branch->figures.children, whole), width);
    else
        pen_write_number(pen, value == VALUE_COUNT ? branch->samples : branch->figures.children, width);
}

void branch_write_name(const struct rows *rows, const struct branch *branch, struct pen *pen)
{
    const bool in_kernel = rows->labels.frames.items[branch->frame].in_kernel;
    pen_write(pen, in_kernel ? INK_KERNEL : INK_PLAIN, branch_name(rows, branch));
    pen_write(pen, INK_FAINT, branch->is_inlined ? " (inlined)" : "");
    pen_write(pen, INK_FAINT, branch->is_recursive ? " (recursive)" : "");
    pen_write(pen, INK_FAINT, branch->is_inferred ? " (inferred)" : "");
}

struct fork_drawing fork_drawing(const struct report_style *style, bool is_last)
{
    static const struct fork_drawing drawings[2][2] = {{{"|- ", "|  "}, {"`- ", "   "}},
                                                       {{"├─ ", "│  "}, {"└─ ", "   "}}};
    return drawings[style->has_unicode][is_last];
}
