#include "resolve/waits/held_stacks.h"

void held_stacks_deinit(struct held_stacks *held)
{
    table_deinit(&held->by_key);
    arena_deinit(&held->arena);
    array_deinit(&held->marked);
}

static struct unwound with_state(struct held_stacks *held, struct unwound unwound, enum thread_state state)
{
    array_reserve(&held->marked, unwound.count + 1);
    held->marked.items[0] = (struct frame){.kind = FRAME_STATE, .offset = state};
    for (size_t i = 0; i < unwound.count; i++)
        held->marked.items[i + 1] = unwound.frames[i];
    unwound.frames = held->marked.items;
    unwound.count++;
    return unwound;
}

const struct held_stack *held_stacks_add(struct held_stacks *held, const struct unwound *unwound, int32_t pid,
                                         enum thread_state state)
{
    struct held_stack stack = {unwound ? *unwound : (struct unwound){.end = END_NOT_RECORDED}, {0}};
    if (!unwound || state != THREAD_RUNNING)
        stack.unwound = with_state(held, stack.unwound, state);
    stack.fingerprint = stack_fingerprint_of(&stack.unwound);
    const uint32_t number = stacks_intern(held->stacks, &stack.unwound, stack.fingerprint);

    /* Frames hold addresses, which differ between processes. */
    const uint64_t key = (uint64_t)(held->keeps_frames ? (uint32_t)pid : 0) << 32 | number;
    const struct held_stack *known = table_get_pointer(&held->by_key, key);
    if (known)
        return known;
    const size_t size = held->keeps_frames ? stack.unwound.count * sizeof(struct frame) : 0;
    stack.unwound.frames =
        size ? memcpy(arena_allocate(&held->arena, size), stack.unwound.frames, size) : NULL;
    struct held_stack *copy = arena_allocate(&held->arena, sizeof *copy);
    *copy = stack;
    table_put_pointer(&held->by_key, key, copy);
    return copy;
}
