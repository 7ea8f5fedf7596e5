#include "store/kept_stacks.h"

/* A stack is a word with its end and these, and then the numbers of its places. */
enum {
    END_MASK = 0xff,
    HAS_GAP = 1 << 8,
    IS_STITCHED = 1 << 9,
};

struct kept_stacks {
    bool by_address;
    struct interner stacks, place_keys, frame_lists;
    ARRAY(const struct named_place *) places, stack;
    struct arena arena;
    ARRAY(uint32_t) numbers; /* plus one, by a place's number in its recording */
    ARRAY(uint32_t) words;
};

struct kept_stacks *kept_stacks_create(bool by_address)
{
    struct kept_stacks *kept = allocate(1, sizeof *kept);
    kept->by_address = by_address;
    return kept;
}

void kept_stacks_destroy(struct kept_stacks *kept)
{
    interner_deinit(&kept->stacks);
    interner_deinit(&kept->place_keys);
    interner_deinit(&kept->frame_lists);
    array_deinit(&kept->places);
    array_deinit(&kept->stack);
    arena_deinit(&kept->arena);
    array_deinit(&kept->numbers);
    array_deinit(&kept->words);
    free(kept);
}

static uint32_t keep_place(struct kept_stacks *kept, const struct named_place *named)
{
    const struct frame_numbers frames = named->frames;
    const uint32_t list = intern(&kept->frame_lists, frames.items, frames.count * sizeof *frames.items);
    struct named_place place = {.frames = {interned(&kept->frame_lists, list), frames.count}};
    if (kept->by_address) {
        place.offset = named->offset;
        place.address = named->address;
        place.function_offset = named->function_offset;
    }
    const uint64_t key[] = {list, place.offset, place.address};
    place.number = intern(&kept->place_keys, key, sizeof key);
    if (place.number == kept->places.count)
        array_push(&kept->places, arena_copy(&kept->arena, &place, sizeof place));
    return place.number;
}

uint32_t kept_stacks_add(struct kept_stacks *kept, struct named_stack stack, struct stack_quality quality)
{
    kept->words.count = 0;
    array_push(&kept->words,
               quality.end | (quality.has_gap ? HAS_GAP : 0U) | (quality.is_stitched ? IS_STITCHED : 0U));
    for (uint32_t i = 0; i < stack.depth; i++) {
        array_extend(&kept->numbers, (size_t)stack.places[i]->number + 1);
        uint32_t *number = &kept->numbers.items[stack.places[i]->number];
        if (!*number)
            *number = keep_place(kept, stack.places[i]) + 1;
        array_push(&kept->words, *number - 1);
    }
    return intern(&kept->stacks, kept->words.items, kept->words.count * sizeof(uint32_t));
}

void kept_stacks_end_recording(struct kept_stacks *kept)
{
    kept->numbers.count = 0;
}

struct named_stack kept_stacks_get(struct kept_stacks *kept, uint32_t stack)
{
    const uint32_t *words = interned(&kept->stacks, stack);
    const uint32_t depth = (uint32_t)(kept->stacks.keys.items[stack].size / sizeof *words - 1);
    array_extend(&kept->stack, depth);
    for (uint32_t i = 0; i < depth; i++)
        kept->stack.items[i] = kept->places.items[words[i + 1]];
    return (struct named_stack){kept->stack.items, depth, words[0] & END_MASK};
}

struct stack_quality kept_stacks_quality(const struct kept_stacks *kept, uint32_t stack)
{
    const uint32_t word = *(const uint32_t *)interned(&kept->stacks, stack);
    return (struct stack_quality){word & END_MASK, word & HAS_GAP, word & IS_STITCHED};
}
