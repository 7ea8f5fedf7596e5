#include "live/recent.h"

#include "output/summary.h"

void recent_clear(struct recent *recent)
{
    array_for_each (slice, &recent->slices)
        slice_deinit(slice);
    recent->slices.count = 0;
}

void recent_deinit(struct recent *recent)
{
    recent_clear(recent);
    array_deinit(&recent->slices);
    slice_deinit(&recent->sum);
}

void recent_push(struct recent *recent, struct slice slice)
{
    if (recent->slices.count == recent->capacity) {
        slice_deinit(recent->slices.items);
        memmove(recent->slices.items, recent->slices.items + 1, --recent->slices.count * sizeof slice);
    }
    array_push(&recent->slices, slice);
}

void recent_add_up(struct recent *recent)
{
    slice_deinit(&recent->sum);
    array_for_each (slice, &recent->slices)
        slice_merge(&recent->sum, slice);
}

/* A thread of the first event from `first` on, going round; null without samples. */
static const struct slice_thread *find_event(const struct slice *slice, uint32_t first)
{
    const struct slice_thread *found = NULL;
    for (uint32_t i = 0; i < slice->threads.keys.count; i++) {
        const struct slice_thread *thread = slice_thread(slice, i);
        if (!found || thread->event - first < found->event - first)
            found = thread;
    }
    return found;
}

void recent_choose_next_event(struct recent *recent)
{
    const struct slice_thread *shown = find_event(&recent->sum, recent->first_event);
    if (shown)
        recent->first_event = shown->event + 1;
}

void recent_make_rows(const struct recent *recent, const struct report_options *options, struct rows *rows)
{
    const struct slice *sum = &recent->sum;
    const struct slice_thread *shown = find_event(sum, recent->first_event);
    struct frame_list frames = {0};
    for (uint32_t i = 0; i < sum->frames.keys.count; i++)
        array_push(&frames.list, interned(&sum->frames, i));
    rows_begin(rows, options, 1, !shown || shown->has_call_graphs);
    labels_init(&rows->labels, options, frames);
    for (uint32_t i = 0; i < sum->threads.keys.count; i++)
        labels_meet_thread(&rows->labels, &slice_thread(sum, i)->thread);
    array_for_each (stack, &sum->stacks) {
        const struct slice_thread *thread = slice_thread(sum, stack->thread);
        if (shown && thread->event == shown->event)
            rows_add(rows, &(struct report_stack){.thread = &thread->thread,
                                                  .frames = stack->frames,
                                                  .weight = stack->weight,
                                                  .samples = stack->samples});
    }
    rows_finish(rows);
}

static void append_time(struct buffer *out, uint64_t milliseconds)
{
    const double seconds = (double)milliseconds / 1000;
    if (milliseconds)
        buffer_printf(out, " in the last %.*f s", seconds < 9.95, seconds);
    else
        buffer_append_string(out, " yet");
}

void recent_append_summary(const struct recent *recent, struct buffer *out)
{
    const struct slice *sum = &recent->sum;
    const struct slice_thread *shown = find_event(sum, recent->first_event);
    if (!shown) {
        buffer_append_string(out, "No samples");
        append_time(out, sum->milliseconds);
        return;
    }
    struct resolver_summary summary = {0};
    array_for_each (stack, &sum->stacks) {
        const uint64_t samples = slice_thread(sum, stack->thread)->event == shown->event ? stack->samples : 0;
        summary.samples += samples;
        summary.ends[stack->quality.end] += samples;
        summary.with_gap += stack->quality.has_gap ? samples : 0;
    }
    summary_append_samples(out, summary.samples);
    buffer_append_string(out, " of ");
    buffer_append_printable(out, shown->event_name);
    append_time(out, sum->milliseconds);
    if (sum->lost) {
        buffer_append_string(out, ", and ");
        summary_append_count(out, sum->lost);
        buffer_append_string(out, " lost");
    }
    buffer_append_string(out, ": ");
    summary_append_quality(out, &summary);
    if (find_event(sum, shown->event + 1)->event != shown->event)
        buffer_append_string(out, "; other events are left out");
}
