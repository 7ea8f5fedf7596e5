#include "live/slice.h"

enum {
    KEY_HEAD = 3, /* words before the frames */
};

void slice_deinit(struct slice *slice)
{
    interner_deinit(&slice->strings);
    interner_deinit(&slice->binaries);
    interner_deinit(&slice->frames);
    interner_deinit(&slice->threads);
    interner_deinit(&slice->stack_keys);
    array_deinit(&slice->stacks);
    array_deinit(&slice->key);
    *slice = (struct slice){0};
}

static const char *copy_text(struct slice *slice, const char *text)
{
    return text ? intern_string(&slice->strings, text) : NULL;
}

static const struct named_binary *copy_binary(struct slice *slice, const struct named_binary *binary)
{
    struct named_binary copy;
    memset(&copy, 0, sizeof copy);
    copy.kind = binary->kind;
    copy.path = copy_text(slice, binary->path);
    copy.short_name = copy_text(slice, binary->short_name);
    return interned(&slice->binaries, intern(&slice->binaries, &copy, sizeof copy));
}

uint32_t slice_copy_frame(struct slice *slice, const struct named_frame *frame)
{
    struct named_frame copy;
    memcpy(&copy, frame, sizeof copy);
    const char **texts[] = {&copy.function, &copy.linkage_name, &copy.file, &copy.definition.file};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = copy_text(slice, *texts[i]);
    copy.binary = frame->binary ? copy_binary(slice, frame->binary) : NULL;
    return intern(&slice->frames, &copy, sizeof copy);
}

uint32_t slice_copy_thread(struct slice *slice, const struct slice_thread *thread)
{
    struct slice_thread copy;
    memcpy(&copy, thread, sizeof copy);
    copy.thread.comm = copy_text(slice, copy.thread.comm);
    copy.thread.host = copy_text(slice, copy.thread.host);
    copy.event_name = copy_text(slice, copy.event_name);
    return intern(&slice->threads, &copy, sizeof copy);
}

/* `numbers` turns those of the stack's frames into the slice's own; it may be null. */
static void add_stack(struct slice *slice, struct slice_stack stack, const uint32_t *numbers)
{
    const size_t words = KEY_HEAD + stack.frames.count;
    array_extend(&slice->key, words);
    uint32_t *key = slice->key.items;
    key[0] = stack.thread;
    key[1] = stack.quality.end;
    key[2] = stack.quality.has_gap;
    for (size_t i = 0; i < stack.frames.count; i++)
        key[KEY_HEAD + i] = numbers ? numbers[stack.frames.items[i]] : stack.frames.items[i];
    const uint32_t number = intern(&slice->stack_keys, key, words * sizeof *key);
    array_extend(&slice->stacks, (size_t)number + 1);
    struct slice_stack *sum = &slice->stacks.items[number];
    stack.frames.items = (const uint32_t *)interned(&slice->stack_keys, number) + KEY_HEAD;
    stack.weight = add_weights(sum->weight, stack.weight);
    stack.samples += sum->samples;
    *sum = stack;
}

void slice_add(struct slice *slice, const struct slice_stack *stack)
{
    add_stack(slice, *stack, NULL);
}

void slice_merge(struct slice *slice, const struct slice *other)
{
    uint32_t *frames = allocate(other->frames.keys.count, sizeof *frames);
    uint32_t *threads = allocate(other->threads.keys.count, sizeof *threads);
    for (uint32_t i = 0; i < other->frames.keys.count; i++)
        frames[i] = slice_copy_frame(slice, interned(&other->frames, i));
    for (uint32_t i = 0; i < other->threads.keys.count; i++)
        threads[i] = slice_copy_thread(slice, slice_thread(other, i));
    array_for_each (stack, &other->stacks) {
        struct slice_stack copy = *stack;
        copy.thread = threads[stack->thread];
        add_stack(slice, copy, frames);
    }
    slice->lost += other->lost;
    slice->milliseconds += other->milliseconds;
    free(threads);
    free(frames);
}
