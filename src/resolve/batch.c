#include "resolve/batch.h"

#include "base/prefetch.h"

enum {
    /* Enough to be worth a wake-up, and few enough for the frames to stay in a processor's cache. */
    MAX_ITEMS = 384,
    MAX_RECORD_BYTES = 512 << 10,
    MAX_PREFETCHED_STACK = 4096,
    RECENT_SPACES = 8,
    ITEMS_AHEAD = 8,
};

/* Not once for each sample: every change to a count takes its cache line from the workers that read the
 * space. */
static void hold_space(struct batch *batch, struct address_space *space)
{
    for (size_t back = 1; back <= MIN(batch->spaces.count, RECENT_SPACES); back++)
        if (batch->spaces.items[batch->spaces.count - back] == space)
            return;
    array_push(&batch->spaces, address_space_retain(space));
}

void batch_add(struct batch *batch, const struct record *record, const struct sample *sample,
               const struct task_view *task)
{
    array_reserve(&batch->items, batch->items.count + 1);
    struct batch_item *item = &batch->items.items[batch->items.count++];
    if (batch->items.count + ITEMS_AHEAD < batch->items.capacity)
        prefetch_element_to_write(item + ITEMS_AHEAD, sizeof *item);
    item->record = *record;
    chunk_retain(record->chunk);
    batch->record_bytes += record->bytes.size;
    if (!sample) {
        item->task = (struct task_view){.comm = task->comm};
        return;
    }
    item->sample = *sample;
    item->task = *task;
    const bool is_first = item == batch->items.items;
    if (is_first || task->user_space != item[-1].task.user_space)
        hold_space(batch, task->user_space);
    if (is_first || task->kernel_space != item[-1].task.kernel_space)
        hold_space(batch, task->kernel_space);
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
    array_for_each (item, &batch->items)
        chunk_release(item->record.chunk);
    array_for_each (space, &batch->spaces)
        address_space_release(*space);
    batch->items.count = batch->spaces.count = batch->record_bytes = 0;
    arena_deinit(&batch->copies);
}

void batch_deinit(struct batch *batch)
{
    batch_clear(batch);
    array_deinit(&batch->items);
    array_deinit(&batch->spaces);
    array_deinit(&batch->results);
    array_deinit(&batch->frames);
}

void batch_tools_init(struct batch_tools *tools)
{
    *tools = (struct batch_tools){.unwinder = sample_unwinder_create()};
}

void batch_tools_deinit(struct batch_tools *tools)
{
    sample_unwinder_destroy(tools->unwinder);
    known_chains_deinit(&tools->known_chains);
    array_deinit(&tools->keys);
    array_deinit(&tools->scratch.frames);
    array_deinit(&tools->is_seen);
}

/* Each step of a walk depends on the last, so one that waited for memory every time would crawl. */
static void prefetch_item(const struct batch_item *item, size_t stack_bytes)
{
    if (item->record.type != PERF_RECORD_SAMPLE)
        return;
    const struct sample *sample = &item->sample;
    prefetch(sample->chain);
    prefetch(sample->user_registers);
    prefetch(span_slice(sample->user_stack, 0, MIN(sample->user_stack.size, stack_bytes)));
}

static size_t stack_bytes_used(const struct unwound *unwound)
{
    size_t first = 0;
    while (first < unwound->count && unwound->frames[first].in_kernel)
        first++;
    if (first == unwound->count)
        return 0;
    const uint64_t used = unwound->frames[unwound->count - 1].sp - unwound->frames[first].sp;
    return (size_t)MIN(used, MAX_PREFETCHED_STACK);
}

static void keep_frames(struct batch *batch, const struct unwound *unwound)
{
    if (unwound->count)
        memcpy(batch->frames.items + batch->frames.count, unwound->frames,
               unwound->count * sizeof(struct frame));
    batch->frames.count += unwound->count;
}

static void keep_new_binaries(struct batch *batch, struct batch_tools *tools, struct unwound *unwound)
{
    const size_t start = batch->frames.count;
    for (size_t i = 0; i < unwound->count; i++) {
        const struct binary *binary = binary_of(unwound->frames[i].module);
        if (!binary ||
            (binary->module.index < tools->is_seen.count && tools->is_seen.items[binary->module.index]))
            continue;
        array_extend(&tools->is_seen, (size_t)binary->module.index + 1);
        tools->is_seen.items[binary->module.index] = true;
        batch->frames.items[batch->frames.count++] = unwound->frames[i];
    }
    unwound->frames = batch->frames.items + start;
    unwound->count = batch->frames.count - start;
}

static struct unwind_request request_for(const struct batch *batch, const struct batch_item *item)
{
    return (struct unwind_request){
        .sample = &item->sample,
        .kernel_arch = batch->kernel_arch,
        .user_space = item->task.user_space,
        .kernel_space = item->task.kernel_space,
        .omits_generated_records = item->task.omits_generated_records,
        .kernel = item->task.kernel,
        .max_stack = batch->max_stack,
    };
}

/* Returns how much of the snapshot the walk went through. */
static size_t unwind_item(struct batch *batch, size_t index, struct batch_tools *tools)
{
    const struct batch_item *item = &batch->items.items[index];
    struct batch_result *result = &batch->results.items[index];
    if (item->record.type != PERF_RECORD_SAMPLE) {
        *result = (struct batch_result){0};
        return 0;
    }
    const struct chain_key key = tools->keys.items[index];
    result->is_repeated =
        key.check && known_chains_find(&tools->known_chains, key, &result->unwound, &result->fingerprint);
    if (result->is_repeated)
        return 0;

    const struct unwind_request request = request_for(batch, item);
    unwind_or_read_finished(tools->unwinder, &request, &tools->scratch, &result->unwound);
    const size_t used = item->sample.user_stack.size ? stack_bytes_used(&result->unwound) : 0;

    array_reserve(&batch->frames, batch->frames.count + result->unwound.count + 1);
    if (batch->frames_wanted == FRAMES_OF_EACH_BINARY)
        keep_new_binaries(batch, tools, &result->unwound);
    else
        keep_frames(batch, &result->unwound);
    result->fingerprint = stack_fingerprint_of(&result->unwound);
    if (key.check)
        known_chains_add(&tools->known_chains, key, &result->unwound, result->fingerprint);
    return used;
}

/* A pass of its own, in which the waits for memory overlap: items, records and results were last touched by
 * the ordering thread, whose cache may be far away. */
static void find_keys(const struct batch *batch, struct batch_tools *tools)
{
    array_reserve(&tools->keys, batch->items.count);
    for (size_t i = 0; i < batch->items.count; i++) {
        if (i + ITEMS_AHEAD < batch->items.count)
            prefetch_element(&batch->items.items[i + ITEMS_AHEAD], sizeof(struct batch_item));
        if (i + ITEMS_AHEAD / 2 < batch->items.count)
            prefetch_item(&batch->items.items[i + ITEMS_AHEAD / 2], 0);
        prefetch_element_to_write(&batch->results.items[i], sizeof(struct batch_result));

        const struct batch_item *item = &batch->items.items[i];
        const struct unwind_request request = request_for(batch, item);
        struct chain_key *key = &tools->keys.items[i];
        if (batch->frames_wanted != FRAMES_OF_EVERY_SAMPLE && item->record.type == PERF_RECORD_SAMPLE &&
            chain_key_of(&request, key))
            known_chains_expect(&tools->known_chains, *key);
        else
            *key = (struct chain_key){0};
    }
}

void batch_unwind(struct batch *batch, struct batch_tools *tools)
{
    array_reserve(&batch->results, batch->items.count);
    batch->results.count = batch->items.count;
    batch->frames.count = 0;
    tools->is_seen.count = 0;
    find_keys(batch, tools);
    size_t usual_use = 0; /* a moving average */
    for (size_t i = 0; i < batch->items.count; i++) {
        if (usual_use && i + 1 < batch->items.count)
            prefetch_item(&batch->items.items[i + 1], usual_use + usual_use / 2);
        usual_use = (usual_use * 3 + unwind_item(batch, i, tools)) / 4;
    }
    size_t first_frame = 0; /* only now have the frames stopped moving */
    array_for_each (result, &batch->results) {
        const size_t count = result->is_repeated ? 0 : result->unwound.count;
        result->unwound.frames = count ? batch->frames.items + first_frame : NULL;
        first_frame += count;
    }
}
