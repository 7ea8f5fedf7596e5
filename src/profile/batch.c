#include "profile/batch.h"

enum {
    /* Enough to be worth a wake-up, and few enough for the frames to stay in a processor's cache. */
    MAX_ITEMS = 384,
    MAX_RECORD_BYTES = 1 << 20,
    CACHE_LINE = 64,
    PREFETCHED_BYTES = 16 * CACHE_LINE,
};

void batch_add(struct batch *batch, const struct record *record, const struct sample *sample,
               const struct task_view *task)
{
    array_reserve(&batch->items, batch->items.count + 1);
    struct batch_item *item = &batch->items.items[batch->items.count++];
    item->record = *record;
    chunk_retain(record->chunk);
    batch->record_bytes += record->bytes.size;
    if (!sample) {
        item->task = (struct task_view){0};
        return;
    }
    item->sample = *sample;
    item->task = *task;
    address_space_retain(task->user_space);
    address_space_retain(task->kernel_space);
    if (sample->deferred_chain.size)
        item->sample.deferred_chain.data =
            arena_copy(&batch->copies, sample->deferred_chain.data, sample->deferred_chain.size);
}

bool batch_is_full(const struct batch *batch)
{
    return batch->items.count >= MAX_ITEMS || batch->record_bytes >= MAX_RECORD_BYTES;
}

void batch_clear(struct batch *batch)
{
    array_for_each (item, &batch->items) {
        chunk_release(item->record.chunk);
        address_space_release(item->task.user_space);
        address_space_release(item->task.kernel_space);
    }
    batch->items.count = batch->record_bytes = 0;
    arena_deinit(&batch->copies);
}

void batch_deinit(struct batch *batch)
{
    batch_clear(batch);
    array_deinit(&batch->items);
    array_deinit(&batch->results);
    array_deinit(&batch->frames);
    array_deinit(&batch->scratch.frames);
}

/* Each step of a walk depends on the last, so one that waited for memory every time would crawl. */
static void prefetch(const struct batch_item *item)
{
    const size_t size = MIN(item->record.bytes.size, PREFETCHED_BYTES);
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch(item->record.bytes.data + offset);
}

static void unwind_item(struct batch *batch, size_t index, struct unwinder *unwinder)
{
    const struct batch_item *item = &batch->items.items[index];
    struct batch_result *result = &batch->results.items[index];
    if (item->record.type != PERF_RECORD_SAMPLE) {
        result->unwound.count = 0;
        return;
    }
    const struct unwind_request request = {
        .sample = &item->sample,
        .kernel_arch = batch->kernel_arch,
        .user_space = item->task.user_space,
        .kernel_space = item->task.kernel_space,
        .kernel = item->task.kernel,
        .max_stack = batch->max_stack,
    };
    unwind_or_read_finished(unwinder, &request, &batch->scratch, &result->unwound);
    result->fingerprint = stack_fingerprint_of(&result->unwound);

    const size_t count = result->unwound.count;
    array_reserve(&batch->frames, batch->frames.count + count + 1);
    if (count)
        memcpy(batch->frames.items + batch->frames.count, result->unwound.frames,
               count * sizeof(struct frame));
    batch->frames.count += count;
}

void batch_unwind(struct batch *batch, struct unwinder *unwinder)
{
    array_reserve(&batch->results, batch->items.count);
    batch->results.count = batch->items.count;
    batch->frames.count = 0;
    for (size_t i = 0; i < batch->items.count; i++) {
        if (i + 1 < batch->items.count)
            prefetch(&batch->items.items[i + 1]);
        unwind_item(batch, i, unwinder);
    }
    size_t first_frame = 0; /* only now have the frames stopped moving */
    array_for_each (result, &batch->results) {
        result->unwound.frames = result->unwound.count ? batch->frames.items + first_frame : NULL;
        first_frame += result->unwound.count;
    }
}
