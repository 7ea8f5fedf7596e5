#include "unwind/walk/registers.h"

static bool read_slot(const struct sample *sample, unsigned slot, uint64_t *value)
{
    const uint64_t mask = sample->event->user_register_mask, bit = UINT64_C(1) << slot;
    struct cursor cursor = cursor_over(sample->user_registers, sample->swap);
    cursor_skip(&cursor, sizeof *value * (size_t)__builtin_popcountll(mask & (bit - 1)));
    *value = cursor_u64(&cursor);
    return mask & bit && !cursor.failed;
}

bool sampled_register(const struct sample *sample, const struct architecture *architecture, unsigned number,
                      uint64_t *value)
{
    bool found = number < architecture->identity_slots && read_slot(sample, number, value);
    for (size_t i = 0; !found && i < architecture->sampled_count; i++)
        found = architecture->sampled[i].number == number &&
                read_slot(sample, architecture->sampled[i].slot, value);
    if (found && architecture->word_size == 4)
        *value = (uint32_t)*value;
    return found;
}
