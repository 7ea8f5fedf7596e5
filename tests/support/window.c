#include "support/window.h"

enum {
    BLOCK_SIZE = 32, /* of stack, the unit of a difference */
    BLOCK_COUNT = TRACE_STACK_SIZE / BLOCK_SIZE,
};

static void put_u16(struct buffer *out, size_t value)
{
    buffer_append(out, &(uint16_t){(uint16_t)value}, sizeof(uint16_t));
}

static void put_u64(struct buffer *out, uint64_t value)
{
    buffer_append(out, &value, sizeof value);
}

/* All but the first `kept`, which the reader has. */
static void put_places(struct buffer *out, const place_array *places, size_t kept)
{
    put_u16(out, kept);
    put_u16(out, places->count);
    for (size_t i = kept; i < places->count; i++) {
        put_u64(out, places->items[i].address);
        buffer_append_char(out, (char)places->items[i].kind);
        buffer_append_char(out, (char)places->items[i].is_across_switch);
    }
}

static void get_places(struct cursor *position, place_array *places)
{
    const size_t kept = cursor_u16(position), count = cursor_u16(position);
    for (places->count = MIN(kept, places->count); places->count < count;) {
        struct place place = {.address = cursor_u64(position)};
        place.kind = (enum shadow_kind)cursor_u8(position);
        place.is_across_switch = cursor_u8(position);
        array_push(places, place);
    }
}

static bool is_same_place(const struct place *a, const struct place *b)
{
    return a->address == b->address && a->kind == b->kind && a->is_across_switch == b->is_across_switch;
}

/* Each block that differs, after its number; then BLOCK_COUNT. Real stacks are long, and change at their
 * bottom, so the rest is compared in one piece. */
static void put_stack(struct trace *trace, struct span stack)
{
    const size_t bottom = TRACE_STACK_SIZE - stack.size;
    for (size_t at = bottom;
         memcmp(trace->stack + at, stack.data + (at - bottom), TRACE_STACK_SIZE - at) != 0;) {
        while (at + 1 < TRACE_STACK_SIZE && trace->stack[at] == stack.data[at - bottom])
            at++;
        const size_t block = at / BLOCK_SIZE, end = (block + 1) * BLOCK_SIZE;
        memcpy(trace->stack + at, stack.data + (at - bottom), end - at);
        put_u16(&trace->steps, block);
        buffer_append(&trace->steps, trace->stack + end - BLOCK_SIZE, BLOCK_SIZE);
        at = end;
    }
    put_u16(&trace->steps, BLOCK_COUNT);
}

void window_add(struct window *window, const struct moment *now, uint16_t thread, const place_array *callers)
{
    struct trace *trace = window->trace;
    trace_add(trace, now->step, (struct span){0});
    put_u16(&trace->steps, thread);
    put_u64(&trace->steps, now->memory_start + now->memory.size);
    put_stack(trace, now->memory);

    size_t kept = 0;
    while (kept < MIN(callers->count, window->callers.count) &&
           is_same_place(&callers->items[kept], &window->callers.items[kept]))
        kept++;
    put_places(&trace->steps, callers, kept);
    for (window->callers.count = kept; kept < callers->count; kept++)
        array_push(&window->callers, callers->items[kept]);
}

bool window_save(struct window *window, const char *path)
{
    struct buffer all = {0};
    put_u64(&all, window->escapes.count);
    array_for_each (entry, &window->escapes) {
        put_u16(&all, entry->thread);
        put_u64(&all, entry->escape.first);
        put_u64(&all, entry->escape.end);
        put_u64(&all, entry->escape.depth_before);
        put_u64(&all, entry->escape.landing);
        put_places(&all, &entry->escape.callers, 0);
    }
    buffer_append(&all, window->trace->steps.data, window->trace->steps.size);
    buffer_deinit(&window->trace->steps);
    window->trace->steps = all;
    return trace_save(window->trace, path);
}

struct cursor window_start(struct window *window)
{
    struct cursor position = trace_rewind(window->trace);
    for (uint64_t count = cursor_u64(&position); count && !position.failed; count--) {
        struct thread_escape entry = {.thread = cursor_u16(&position)};
        entry.escape.first = cursor_u64(&position);
        entry.escape.end = cursor_u64(&position);
        entry.escape.depth_before = cursor_u64(&position);
        entry.escape.landing = cursor_u64(&position);
        get_places(&position, &entry.escape.callers);
        array_push(&window->escapes, entry);
    }
    return position;
}

bool window_replay(struct window *window, struct cursor *position)
{
    struct trace *trace = window->trace;
    if (!trace_replay(trace, position))
        return false;
    window->thread = cursor_u16(position);
    trace->stack_top = cursor_u64(position);
    for (size_t i; (i = cursor_u16(position)) < BLOCK_COUNT && !position->failed;)
        cursor_copy(position, trace->stack + i * BLOCK_SIZE, BLOCK_SIZE);
    get_places(position, &window->callers);
    return !position->failed;
}

void window_deinit(struct window *window)
{
    array_for_each (entry, &window->escapes)
        array_deinit(&entry->escape.callers);
    array_deinit(&window->escapes);
    array_deinit(&window->callers);
}
