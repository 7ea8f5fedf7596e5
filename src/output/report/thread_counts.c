#include "output/report/thread_counts.h"

enum {
    ID_WIDTH = 9,
    COUNT_WIDTH = 16,
};

static int compare_threads(const void *first, const void *second)
{
    const struct thread_count *a = first, *b = second;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

/* Returns each event's width, which is zero if it has no counts. */
static size_t *write_titles(const struct recording *recording, struct pen *pen)
{
    size_t *widths = allocate(recording->events.count, sizeof *widths);
    array_for_each (count, &recording->thread_counts)
        widths[count->event->index] = COUNT_WIDTH;
    pen_write_right(pen, INK_BOLD, "Pid", ID_WIDTH);
    pen_write_right(pen, INK_BOLD, "Tid", ID_WIDTH);
    struct buffer name = {0};
    for (size_t i = 0; i < recording->events.count; i++) {
        if (!widths[i])
            continue;
        name.size = 0;
        buffer_append_printable(&name, recording->events.items[i]->name);
        widths[i] = MAX(widths[i], text_width(buffer_string(&name)));
        pen_write(pen, INK_PLAIN, "  ");
        pen_write_right(pen, INK_BOLD, buffer_string(&name), widths[i]);
    }
    pen_end_line(pen);
    buffer_deinit(&name);
    return widths;
}

void thread_counts_write(const struct recording *recording, struct pen *pen)
{
    const size_t count = recording->thread_counts.count;
    pen_end_line(pen);
    if (!count) {
        pen_write(pen, INK_FAINT, "# No thread has counts: 'record -s' keeps them, for new threads that end");
        pen_end_line(pen);
        return;
    }
    size_t *widths = write_titles(recording, pen);
    uint64_t *sums = allocate(recording->events.count, sizeof *sums);
    struct thread_count *sorted = copy_bytes(recording->thread_counts.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_threads);
    for (size_t i = 0; i < count; i++) {
        sums[sorted[i].event->index] += sorted[i].value;
        if (i + 1 < count && compare_threads(&sorted[i], &sorted[i + 1]) == 0)
            continue;
        pen_write_number(pen, (uint32_t)sorted[i].pid, ID_WIDTH);
        pen_write_number(pen, (uint32_t)sorted[i].tid, ID_WIDTH);
        for (size_t event = 0; event < recording->events.count; event++) {
            if (widths[event]) {
                pen_write(pen, INK_PLAIN, "  ");
                pen_write_number(pen, sums[event], widths[event]);
            }
            sums[event] = 0;
        }
        pen_end_line(pen);
    }
    free(sorted);
    free(sums);
    free(widths);
}
