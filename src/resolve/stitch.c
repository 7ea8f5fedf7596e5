#include "resolve/stitch.h"

#include "base/array.h"
#include "base/table.h"
#include "unwind/unwinder.h"

enum {
    /* A full table learns no new frame, but still notices when one that it knows has a second caller. */
    MAX_LINKS_PER_THREAD = 1 << 17,
    MAX_LINKS = 1 << 18,
};

/* What was seen above a frame. */
struct link {
    struct frame caller; /* its `sp` is zero above the root */
    bool is_ambiguous;
    size_t activation; /* plus one */
};

/* One function at one depth. Samples anywhere in it can show a second caller that its calls never showed. */
struct activation {
    uint64_t caller_address;
    bool is_ambiguous;
};

struct thread_memory {
    ARRAY(struct link) links;
    ARRAY(struct activation) activations;
    struct table link_numbers, activation_numbers; /* plus one, by hash */
    bool has_truncated_stacks;
};

struct stitcher {
    ARRAY(struct thread_memory *) threads;
    struct table threads_by_id;
    size_t link_count, droppable_link_count;
    struct table function_starts; /* plus one, by hash of the place */
    ARRAY(struct frame) frames;
};

struct stitcher *stitcher_create(void)
{
    return allocate(1, sizeof(struct stitcher));
}

static void forget(struct thread_memory *thread)
{
    array_deinit(&thread->links);
    array_deinit(&thread->activations);
    table_deinit(&thread->link_numbers);
    table_deinit(&thread->activation_numbers);
}

void stitcher_destroy(struct stitcher *stitcher)
{
    if (!stitcher)
        return;
    array_for_each (thread, &stitcher->threads) {
        forget(*thread);
        free(*thread);
    }
    array_deinit(&stitcher->threads);
    table_deinit(&stitcher->threads_by_id);
    table_deinit(&stitcher->function_starts);
    array_deinit(&stitcher->frames);
    free(stitcher);
}

static uint64_t thread_id(const struct sample *sample)
{
    return (uint64_t)(uint32_t)sample->pid << 32 | (uint32_t)sample->tid;
}

static uint64_t hash_place(const struct binary *binary, uint64_t offset)
{
    return hash_combine(hash_u64(binary ? binary->module.index + UINT64_C(1) : 0), offset);
}

static uint64_t hash_frame(const struct frame *frame)
{
    return hash_combine(hash_combine(hash_place(binary_of(frame->module), frame->offset), frame->sp),
                        frame->kind);
}

static bool is_from_snapshot(const struct frame *frame)
{
    return frame->sp && frame->kind != FRAME_GAP && !frame->in_kernel;
}

static uint64_t function_start(struct stitcher *stitcher, const struct frame *frame)
{
    const uint64_t offset = frame_blamed_offset(frame->offset, frame->kind),
                   key = hash_place(binary_of(frame->module), offset);
    uint64_t start = table_get(&stitcher->function_starts, key);
    if (start)
        return start - 1;
    if (!frame->module || !unwind_function_start(frame->module, offset, &start))
        start = offset;
    table_put(&stitcher->function_starts, key, MAX(start, start + 1));
    return start;
}

static size_t note_activation(struct stitcher *stitcher, struct thread_memory *thread,
                              const struct frame *frame, const struct frame *caller, bool may_add)
{
    const uint64_t key =
        hash_combine(hash_place(binary_of(frame->module), function_start(stitcher, frame)), caller->sp);
    const size_t number = (size_t)table_get(&thread->activation_numbers, key);
    if (number) {
        struct activation *known = &thread->activations.items[number - 1];
        known->is_ambiguous |= known->caller_address != caller->address;
        return number;
    }
    if (!may_add)
        return 0;
    array_push(&thread->activations, (struct activation){caller->address, false});
    table_put(&thread->activation_numbers, key, thread->activations.count);
    return thread->activations.count;
}

static void learn_link(struct stitcher *stitcher, struct thread_memory *thread, const struct frame *frame,
                       const struct frame *caller)
{
    const uint64_t key = hash_frame(frame);
    const size_t number = (size_t)table_get(&thread->link_numbers, key);
    if (number) {
        struct link *link = &thread->links.items[number - 1];
        link->is_ambiguous |= hash_frame(&link->caller) != hash_frame(caller);
        return;
    }
    const bool has_room = thread->links.count < MAX_LINKS_PER_THREAD && stitcher->link_count < MAX_LINKS;
    const size_t activation = note_activation(stitcher, thread, frame, caller, has_room);
    if (!has_room)
        return;
    array_push(&thread->links, (struct link){*caller, false, activation});
    table_put(&thread->link_numbers, key, thread->links.count);
    stitcher->link_count++;
    stitcher->droppable_link_count += !thread->has_truncated_stacks;
}

/* Makes room by forgetting the threads that have needed no stitching so far. */
static void drop_unneeded_threads(struct stitcher *stitcher)
{
    array_for_each (thread, &stitcher->threads)
        if (!(*thread)->has_truncated_stacks)
            forget(*thread);
    stitcher->link_count -= stitcher->droppable_link_count;
    stitcher->droppable_link_count = 0;
}

static struct thread_memory *memory_of(struct stitcher *stitcher, const struct sample *sample)
{
    struct thread_memory *thread = table_get_pointer(&stitcher->threads_by_id, thread_id(sample));
    if (!thread) {
        thread = allocate(1, sizeof *thread);
        array_push(&stitcher->threads, thread);
        table_put_pointer(&stitcher->threads_by_id, thread_id(sample), thread);
    }
    return thread;
}

void stitcher_learn(struct stitcher *stitcher, const struct sample *sample, const struct unwound *unwound)
{
    if (!unwound->count || !(sample->user_stack.size || sample->notes.size))
        return;
    struct thread_memory *thread = memory_of(stitcher, sample);
    if (unwound->end == END_TRUNCATED && !thread->has_truncated_stacks) {
        thread->has_truncated_stacks = true;
        stitcher->droppable_link_count -= thread->links.count;
    }
    if (stitcher->link_count >= MAX_LINKS && stitcher->droppable_link_count >= MAX_LINKS / 8)
        drop_unneeded_threads(stitcher);

    const struct frame *last = &unwound->frames[unwound->count - 1];
    if (unwound->end == END_ROOT && is_from_snapshot(last))
        learn_link(stitcher, thread, last, &(struct frame){0});
    for (const struct frame *caller = last; caller > unwound->frames; caller--)
        if (is_from_snapshot(caller) && is_from_snapshot(caller - 1))
            learn_link(stitcher, thread, caller - 1, caller);
}

/* Null unless all samples agree on what is above the frame. */
static const struct frame *sure_caller(const struct thread_memory *thread, const struct frame *frame)
{
    const size_t number = (size_t)table_get(&thread->link_numbers, hash_frame(frame));
    if (!number)
        return NULL;
    const struct link *link = &thread->links.items[number - 1];
    return link->is_ambiguous || thread->activations.items[link->activation - 1].is_ambiguous ? NULL
                                                                                              : &link->caller;
}

bool stitcher_complete(struct stitcher *stitcher, const struct sample *sample, uint32_t max_stack,
                       struct unwound *unwound)
{
    const struct thread_memory *thread = table_get_pointer(&stitcher->threads_by_id, thread_id(sample));
    if (unwound->end != END_TRUNCATED || !thread || !unwound->count)
        return false;
    const struct frame *caller = sure_caller(thread, &unwound->frames[unwound->count - 1]);
    if (!caller)
        return false;

    array_reserve(&stitcher->frames, unwound->count);
    memcpy(stitcher->frames.items, unwound->frames, unwound->count * sizeof *unwound->frames);
    stitcher->frames.count = unwound->count;
    for (; caller && caller->sp && stitcher->frames.count < max_stack; caller = sure_caller(thread, caller)) {
        array_push(&stitcher->frames, *caller);
        stitcher->frames.items[stitcher->frames.count - 1].via = SOURCE_STITCHED;
    }
    unwound->frames = stitcher->frames.items;
    unwound->count = stitcher->frames.count;
    if (caller) {
        unwound->end = caller->sp ? END_DEPTH_LIMIT : END_ROOT;
        unwound->blamed = NULL;
        unwound->stack_needed = 0;
    }
    return true;
}
