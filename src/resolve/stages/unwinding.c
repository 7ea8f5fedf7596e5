#include "base/prefetch.h"
#include "resolve/stages/stages.h"

enum {
    LOOK_AHEAD = 8,
};

struct unwinding_stage {
    struct stage stage;
    struct stage *upstream;
    struct unwinding_options options;

    const struct batch *current; /* the one that is being given out, or null */
    size_t position;             /* in that */
    bool is_draining;
    enum pulled delayed; /* what follows once all batches are back */
};

static void take_back(struct unwinding_stage *self)
{
    self->current = workers_take_back(self->options.workers);
    self->position = 0;
}

static void hand_in(struct unwinding_stage *self, struct batch *batch)
{
    batch->kernel_arch = *self->options.kernel_arch;
    batch->max_stack = self->options.max_stack;
    batch->frames_wanted = self->options.frames;
    workers_hand_in(self->options.workers);
    if (!workers_have_room(self->options.workers))
        take_back(self);
}

/* Until the open batch is full, or something comes that has no place in it. Returns the last thing pulled. */
static enum pulled fill_batch(struct unwinding_stage *self, struct error *error)
{
    struct batch *batch = workers_open_batch(self->options.workers);
    struct resolved_sample sample;
    enum pulled pulled;
    do {
        pulled = stage_pull(self->upstream, &sample, error);
        if (pulled == PULLED_SAMPLE)
            batch_add(batch, sample.record, sample.sample, sample.task);
        else if (pulled == PULLED_RECORD)
            batch_add(batch, sample.record, NULL, sample.task);
        else
            break;
    } while (!batch_is_full(batch));

    self->is_draining = pulled == PULLED_BARRIER || pulled == PULLED_PAUSE || pulled == PULLED_RENEWAL ||
                        pulled == PULLED_END;
    self->delayed = pulled;
    if (self->is_draining ? batch->items.count != 0 : batch_is_full(batch))
        hand_in(self, batch);
    return pulled;
}

static ALWAYS_INLINE enum pulled give_next(struct unwinding_stage *self, struct resolved_sample *sample)
{
    const struct batch *batch = self->current;
    const size_t position = self->position++;
    const struct batch_item *item = &batch->items.items[position];
    const struct batch_result *result = &batch->results.items[position];
    if (position + 3 * LOOK_AHEAD < batch->items.count)
        prefetch_element(result + 3 * LOOK_AHEAD, sizeof *result);
    if (position + LOOK_AHEAD < batch->items.count) {
        prefetch((struct span){(const uint8_t *)(item + LOOK_AHEAD), BATCH_ITEM_HEAD});
        stacks_expect(self->options.stacks, result[LOOK_AHEAD].fingerprint);
    }
    sample->record = &item->record;
    sample->sample = &item->sample;
    sample->task = &item->task;
    sample->unwound = &result->unwound;
    sample->fingerprint = result->fingerprint;
    return item->record.type == PERF_RECORD_SAMPLE ? PULLED_SAMPLE : PULLED_RECORD;
}

static NEVER_INLINE enum pulled begin_batch(struct unwinding_stage *self, struct resolved_sample *sample,
                                            struct error *error)
{
    if (self->current)
        workers_recycle(self->options.workers);
    self->current = NULL;
    while (!self->current && !self->is_draining) {
        const enum pulled pulled = fill_batch(self, error);
        if (pulled == PULLED_PROGRESS || pulled == PULLED_FAILED)
            return pulled;
    }
    if (!self->current)
        take_back(self);
    if (self->current)
        return give_next(self, sample);
    self->is_draining = false;
    return self->delayed;
}

static enum pulled pull(struct stage *stage, struct resolved_sample *sample, struct error *error)
{
    struct unwinding_stage *self = (struct unwinding_stage *)stage;
    return self->current && self->position < self->current->items.count ? give_next(self, sample)
                                                                        : begin_batch(self, sample, error);
}

static void destroy(struct stage *stage)
{
    free(stage);
}

struct stage *unwinding_stage_create(struct stage *upstream, struct unwinding_options options)
{
    struct unwinding_stage *self = allocate(1, sizeof *self);
    *self = (struct unwinding_stage){.stage = {pull, destroy}, .upstream = upstream, .options = options};
    return &self->stage;
}
