#include "resolve/stacks.h"

#include "base/intern.h"
#include "base/table.h"
#include "process/sample_unwinder.h"

enum {
    FIRST_SLOT_COUNT = 4096,
};

/* All that a look-up needs, so that it waits for memory once. */
struct stack_slot {
    struct stack_fingerprint fingerprint;
    uint32_t number; /* plus one; zero in a free slot */
    uint32_t depth;
};

struct stacks {
    ARRAY(struct stack) stacks;
    struct stack_slot *slots;
    size_t slot_count;
    ARRAY(struct place) places;
    struct table place_numbers; /* plus one, by hash */
    struct arena arena;
    ARRAY(uint32_t) newest; /* the places of the newest stack, root first */
};

struct stacks *stacks_create(void)
{
    struct stacks *stacks = allocate(1, sizeof *stacks);
    stacks_clear(stacks);
    return stacks;
}

static void stacks_deinit(struct stacks *stacks)
{
    array_deinit(&stacks->stacks);
    free(stacks->slots);
    array_deinit(&stacks->places);
    table_deinit(&stacks->place_numbers);
    arena_deinit(&stacks->arena);
    array_deinit(&stacks->newest);
}

void stacks_destroy(struct stacks *stacks)
{
    stacks_deinit(stacks);
    free(stacks);
}

void stacks_clear(struct stacks *stacks)
{
    stacks_deinit(stacks);
    *stacks = (struct stacks){.slots = allocate(FIRST_SLOT_COUNT, sizeof *stacks->slots),
                              .slot_count = FIRST_SLOT_COUNT};
}

static struct place place_of(const struct frame *frame)
{
    return (struct place){binary_of(frame->module), frame->offset, frame->kind, frame->in_kernel,
                          frame->via == SOURCE_STITCHED};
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

static bool is_same_place(struct place a, struct place b)
{
    return a.offset == b.offset && tag_of(a) == tag_of(b);
}

/* A clash of keys is resolved by trying the next key. */
uint32_t stacks_intern_place(struct stacks *stacks, struct place place)
{
    uint64_t key = hash_combine(hash_combine(0, tag_of(place)), place.offset);
    for (uint64_t number; (number = table_get(&stacks->place_numbers, key)); key++) {
        if (is_same_place(stacks->places.items[number - 1], place))
            return (uint32_t)(number - 1);
    }
    array_push(&stacks->places, place);
    table_put(&stacks->place_numbers, key, stacks->places.count);
    return (uint32_t)(stacks->places.count - 1);
}

static struct stack_slot *find_slot(const struct stacks *stacks, struct stack_fingerprint fingerprint,
                                    size_t depth)
{
    const size_t mask = stacks->slot_count - 1;
    for (size_t index = (size_t)fingerprint.key & mask;; index = (index + 1) & mask) {
        struct stack_slot *slot = &stacks->slots[index];
        if (!slot->number || (slot->fingerprint.key == fingerprint.key &&
                              slot->fingerprint.check == fingerprint.check && slot->depth == depth))
            return slot;
    }
}

static void resize(struct stacks *stacks, size_t slot_count)
{
    struct stack_slot *old = stacks->slots;
    const size_t old_count = stacks->slot_count;
    stacks->slots = allocate_resident(slot_count, sizeof *stacks->slots);
    stacks->slot_count = slot_count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].number)
            *find_slot(stacks, old[i].fingerprint, old[i].depth) = old[i];
    free(old);
}

void stacks_expect(const struct stacks *stacks, struct stack_fingerprint fingerprint)
{
    const struct stack_slot *slot = &stacks->slots[fingerprint.key & (stacks->slot_count - 1)];
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + 1);
}

/* Its outer frames are mostly those of the stack before, and need no search. */
static void number_places(struct stacks *stacks, const struct unwound *unwound)
{
    const size_t count = unwound->count, most_shared = MIN(stacks->newest.count, count);
    array_reserve(&stacks->newest, count);
    stacks->newest.count = count;
    uint32_t *places = stacks->newest.items;
    size_t shared = 0;
    while (shared < most_shared && is_same_place(stacks->places.items[places[shared]],
                                                 place_of(&unwound->frames[count - 1 - shared])))
        shared++;
    for (size_t i = 0; i < count - shared; i++)
        places[count - 1 - i] = stacks_intern_place(stacks, place_of(&unwound->frames[i]));
}

static struct stack keep_stack(struct stacks *stacks, const struct unwound *unwound)
{
    number_places(stacks, unwound);
    const uint32_t depth = (uint32_t)unwound->count, *places = stacks->newest.items;
    uint32_t all_bits = 0;
    for (uint32_t i = 0; i < depth; i++)
        all_bits |= places[i];
    const bool is_narrow = all_bits <= UINT16_MAX;
    void *kept = arena_allocate(&stacks->arena, depth * (is_narrow ? sizeof(uint16_t) : sizeof(uint32_t)));
    for (uint32_t i = 0; i < depth; i++) {
        if (is_narrow)
            ((uint16_t *)kept)[i] = (uint16_t)places[depth - 1 - i];
        else
            ((uint32_t *)kept)[i] = places[depth - 1 - i];
    }
    return (struct stack){kept, depth, (uint8_t)unwound->end, is_narrow};
}

static NEVER_INLINE uint32_t add_stack(struct stacks *stacks, const struct unwound *unwound,
                                       struct stack_fingerprint fingerprint, struct stack_slot *slot)
{
    array_push(&stacks->stacks, keep_stack(stacks, unwound));
    *slot = (struct stack_slot){fingerprint, (uint32_t)stacks->stacks.count, (uint32_t)unwound->count};
    if (stacks->stacks.count > stacks->slot_count / 4 * 3)
        resize(stacks, stacks->slot_count * 2);
    return (uint32_t)(stacks->stacks.count - 1);
}

uint32_t stacks_intern(struct stacks *stacks, const struct unwound *unwound,
                       struct stack_fingerprint fingerprint)
{
    struct stack_slot *slot = find_slot(stacks, fingerprint, unwound->count);
    return slot->number ? slot->number - 1 : add_stack(stacks, unwound, fingerprint, slot);
}

void stacks_seal(struct stacks *stacks)
{
    free(stacks->slots);
    stacks->slots = NULL;
    table_deinit(&stacks->place_numbers);
}

struct stack stacks_get(const struct stacks *stacks, uint32_t stack)
{
    return stacks->stacks.items[stack];
}

uint32_t stacks_place_count(const struct stacks *stacks)
{
    return (uint32_t)stacks->places.count;
}

struct place stacks_get_place(const struct stacks *stacks, uint32_t place)
{
    return stacks->places.items[place];
}
