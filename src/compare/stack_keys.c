#include "compare/stack_keys.h"

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct run_row *)a)->stack, ((const struct run_row *)b)->stack);
}

void merge_rows(struct run *run)
{
    array_sort(&run->rows, compare_rows);
    size_t kept = 0;
    array_for_each (row, &run->rows) {
        struct run_row *last = kept ? &run->rows.items[kept - 1] : NULL;
        if (last && last->stack == row->stack) {
            last->weight = add_weights(last->weight, row->weight);
            last->samples += row->samples;
        } else {
            run->rows.items[kept++] = *row;
        }
    }
    run->rows.count = run->rows.capacity = kept;
    run->rows.items = reallocate(run->rows.items, kept, sizeof *run->rows.items);
}

void rewrite_stacks(struct comparison *comparison, stack_rewriter *rewrite, void *context)
{
    struct interner rewritten = {0};
    uint32_t *numbers = allocate(comparison->stack_keys.keys.count, sizeof *numbers);
    for (size_t i = 0; i < comparison->stack_keys.keys.count; i++) {
        const struct span key = comparison->stack_keys.keys.items[i];
        uint32_t *frames = copy_bytes(key.data, key.size);
        const size_t count = rewrite(context, frames, key.size / sizeof *frames);
        numbers[i] = intern(&rewritten, frames, count * sizeof *frames);
        free(frames);
    }
    array_for_each (run, &comparison->runs) {
        array_for_each (row, &run->rows)
            row->stack = numbers[row->stack];
        merge_rows(run);
    }
    free(numbers);
    interner_deinit(&comparison->stack_keys);
    comparison->stack_keys = rewritten;
}

void weigh_stacks(struct comparison *comparison)
{
    comparison->stacks.count = 0;
    array_for_each (key, &comparison->stack_keys.keys) {
        array_push(&comparison->stacks, (struct compared_stack){.functions = (const void *)key->data,
                                                                .count = key->size / sizeof(uint32_t)});
    }
    double *weights = comparison->weights;
    weights[SIDE_BEFORE] = weights[SIDE_AFTER] = 0;
    array_for_each (run, &comparison->runs)
        weights[run->side] += (double)run->weight / (double)comparison->run_counts[run->side];
    if (comparison->is_normalized)
        weights[SIDE_AFTER] = weights[SIDE_BEFORE];
    array_for_each (run, &comparison->runs) {
        const double scale = comparison_scale(comparison, run) / (double)comparison->run_counts[run->side];
        array_for_each (row, &run->rows)
            comparison->stacks.items[row->stack].weights[run->side] += (double)row->weight * scale;
    }
}
