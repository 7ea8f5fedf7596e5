#include "unwind/task.h"

#include "base/cursor.h"

static bool read_slot(const struct sampled_registers *registers, unsigned slot, uint64_t *value)
{
    const uint64_t bit = UINT64_C(1) << slot;
    struct cursor cursor = cursor_over(registers->values, registers->swap);
    cursor_skip(&cursor, sizeof *value * (size_t)__builtin_popcountll(registers->mask & (bit - 1)));
    *value = cursor_u64(&cursor);
    return registers->mask & bit && !cursor.failed;
}

bool task_register(const struct task *task, unsigned number, uint64_t *value)
{
    const struct architecture *architecture = task->architecture;
    bool found = number < architecture->identity_slots && read_slot(&task->registers, number, value);
    for (size_t i = 0; !found && i < architecture->slot_count; i++)
        found = architecture->slots[i].number == number &&
                read_slot(&task->registers, architecture->slots[i].slot, value);
    if (found && architecture->word_size == 4)
        *value = (uint32_t)*value;
    return found;
}
