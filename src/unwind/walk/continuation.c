#include "unwind/walk/continuation.h"

#include "unwind/walk/hooks.h"

/* Repeats the kernel's walk within the snapshot, up to the record at `goal`, and takes the entries that it
 * made until then. False unless it gets there and they agree. */
static bool pass_entries(const struct snapshot_walk *walk, uint64_t goal, struct cursor *entries)
{
    struct frame_stack *stack = walk->stack;
    const struct record_layout *record = &stack->architecture->record;
    const size_t word = stack->architecture->word_size;
    uint64_t pointer, return_address;
    if (!task_register(stack->task, record->pointer, &pointer))
        return false;
    /* Where the first record gives no entry, the link register stands in its place. */
    if (stack->architecture->chains->take_first_entry &&
        (pointer == goal || !cursor_skip(entries, sizeof(uint64_t)) ||
         !frame_stack_read(stack, pointer + (uint64_t)record->saved_pointer, word, &pointer)))
        return false;
    while (pointer != goal)
        if (!frame_stack_read(stack, pointer + (uint64_t)record->return_address, word, &return_address) ||
            (return_address ^ cursor_u64(entries)) & walk->scope->address_mask || entries->failed ||
            !frame_stack_read(stack, pointer + (uint64_t)record->saved_pointer, word, &pointer))
            return false;
    return cursor_left(entries) > 0;
}

void continue_by_chain(const struct snapshot_walk *walk, size_t depth, struct site *site,
                       struct backtrace *backtrace)
{
    struct frame_stack *stack = walk->stack;
    struct cursor entries = stack->snapshot.chain;
    uint64_t pointer;
    if (site_record_state(walk->scope->cache, site) == RECORD_UNKNOWN ||
        !frame_stack_register(stack, depth, stack->architecture->record.pointer, &pointer) ||
        !pass_entries(walk, pointer, &entries))
        return;
    const size_t count = backtrace->frames.count;
    const struct frame last = backtrace->frames.items[--backtrace->frames.count];
    const struct unwound before = *backtrace->result;
    *backtrace->result = (struct unwound){.has_gap = before.has_gap};
    walk_chain(walk->scope, stack->task, site, last.address + site->isa_bit, last.via, entries, backtrace);
    backtrace->frames.items[count - 1] = last;
    if (backtrace->frames.count == count && backtrace->result->end != END_ROOT)
        *backtrace->result = before;
}
