#include "profile/stacks.h"

#include "base/intern.h"
#include "base/table.h"
#include "unwind/unwinder.h"

struct known_stack {
    struct stack stack;
    uint64_t check;
};

struct stacks {
    ARRAY(struct known_stack) stacks;
    struct table stack_numbers; /* plus one, by fingerprint */
    ARRAY(struct place) places;
    struct table place_numbers; /* plus one, by hash */
    struct arena arena;
};

struct stacks *stacks_create(void)
{
    return allocate(1, sizeof(struct stacks));
}

void stacks_destroy(struct stacks *stacks)
{
    array_deinit(&stacks->stacks);
    table_deinit(&stacks->stack_numbers);
    array_deinit(&stacks->places);
    table_deinit(&stacks->place_numbers);
    arena_deinit(&stacks->arena);
    free(stacks);
}

static struct place place_of(const struct frame *frame)
{
    return (struct place){frame->binary, frame->offset, frame->kind, frame->in_kernel,
                          frame->source == SOURCE_STITCHED};
}

/* All of a place but its offset, in one word. */
static uint64_t tag_of(struct place place)
{
    return (uint64_t)(uintptr_t)place.binary << 4 | (uint64_t)place.kind << 2 |
           (uint64_t)place.in_kernel << 1 | place.is_stitched;
}

struct stack_fingerprint stack_fingerprint_of(const struct unwound *unwound)
{
    uint64_t key = hash_u64((uint64_t)unwound->count << 8 | unwound->end), check = ~key;
    for (size_t i = 0; i < unwound->count; i++) {
        const struct place place = place_of(&unwound->frames[i]);
        /* The two halves see tag and offset mixed differently, so no two places look alike to both. */
        const uint64_t tag = tag_of(place) * UINT64_C(0xd6e8feb86659fd93);
        key = hash_combine(key, tag + place.offset);
        check = hash_combine(check, __builtin_bswap64(tag) ^ place.offset);
    }
    return (struct stack_fingerprint){key, check};
}

/* Both tables resolve a clash of keys by trying the next key. */
static uint32_t intern_place(struct stacks *stacks, struct place place)
{
    uint64_t key = hash_combine(hash_combine(0, tag_of(place)), place.offset);
    for (uint64_t number; (number = table_get(&stacks->place_numbers, key)); key++) {
        const struct place *known = &stacks->places.items[number - 1];
        if (known->offset == place.offset && tag_of(*known) == tag_of(place))
            return (uint32_t)(number - 1);
    }
    array_push(&stacks->places, place);
    table_put(&stacks->place_numbers, key, stacks->places.count);
    return (uint32_t)(stacks->places.count - 1);
}

uint32_t stacks_intern(struct stacks *stacks, const struct unwound *unwound,
                       struct stack_fingerprint fingerprint)
{
    for (uint64_t number; (number = table_get(&stacks->stack_numbers, fingerprint.key)); fingerprint.key++) {
        const struct known_stack *known = &stacks->stacks.items[number - 1];
        if (known->check == fingerprint.check && known->stack.depth == unwound->count)
            return (uint32_t)(number - 1);
    }
    uint32_t *places = arena_allocate(&stacks->arena, unwound->count * sizeof *places);
    for (size_t i = 0; i < unwound->count; i++)
        places[i] = intern_place(stacks, place_of(&unwound->frames[i]));
    array_push(&stacks->stacks,
               (struct known_stack){{places, (uint32_t)unwound->count, unwound->end}, fingerprint.check});
    table_put(&stacks->stack_numbers, fingerprint.key, stacks->stacks.count);
    return (uint32_t)(stacks->stacks.count - 1);
}

uint32_t stacks_count(const struct stacks *stacks)
{
    return (uint32_t)stacks->stacks.count;
}

struct stack stacks_get(const struct stacks *stacks, uint32_t stack)
{
    return stacks->stacks.items[stack].stack;
}

uint32_t stacks_place_count(const struct stacks *stacks)
{
    return (uint32_t)stacks->places.count;
}

struct place stacks_get_place(const struct stacks *stacks, uint32_t place)
{
    return stacks->places.items[place];
}
