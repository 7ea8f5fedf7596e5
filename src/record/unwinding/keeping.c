#include "record/unwinding/keeping.h"

#include "unwind/module.h"
#include "unwind/tables/tables.h"

enum {
    SAVED_SECONDS = 16,
    ROOT_FRAME_SIZE = 1024, /* a walk may read in the outermost frame, to see that it is one */
    MILLISECOND = 1000000,
};

enum need {
    NEED_NONE,
    NEED_TO_CHECK, /* the stack is whole, but a perf map or jitdump may show a caller that it skips */
    NEED_TO_MEND,
};

struct snapshot_budget snapshot_budget_of(uint64_t rate)
{
    return (struct snapshot_budget){.rate = rate, .balance = rate * SAVED_SECONDS};
}

static bool has_table(const struct frame *frame)
{
    struct table_entry entry;
    uint64_t address;
    return frame->module &&
           module_offset_to_address(frame->module, frame_blamed_offset(frame->offset, frame->kind),
                                    &address) &&
           tables_find(frame->module, address, &entry, NULL);
}

static enum need need_of(const struct unwound *unwound)
{
    if (!unwound->count || unwound->end == END_DEPTH_LIMIT)
        return NEED_NONE;
    /* Where a table leads out of the snapshot, it does so on any host. Stitching needs only the notes. */
    const bool ran_out = unwound->end == END_TRUNCATED || unwound->end == END_UNTOUCHED_PAGE ||
                         unwound->end == END_STACK_SWITCH;
    /* Nor can a host tell more of registers that the kernel has half set for a handler, or half restored. */
    const bool is_final = unwound->end == END_ROOT ||
                          (unwound->end == END_BAD_MEMORY && unwound->ends_at_signal) ||
                          (ran_out && has_table(&unwound->frames[unwound->count - 1]));
    if (unwound->has_gap || !is_final)
        return NEED_TO_MEND;
    for (size_t i = 0; i < unwound->count; i++)
        if (unwound->frames[i].module && unwound->frames[i].module->kind == MODULE_GENERATED)
            return NEED_TO_CHECK;
    return NEED_NONE;
}

/* Checks leave a quarter of the savings to what needs mending. */
static bool try_to_spend(struct snapshot_budget *budget, uint64_t size, enum need need, uint64_t time)
{
    const uint64_t most = budget->rate * SAVED_SECONDS;
    if (time > budget->time) {
        const uint64_t milliseconds = (time - budget->time) / MILLISECOND;
        budget->time += milliseconds * MILLISECOND;
        budget->balance = MIN(
            budget->balance + MIN(milliseconds, SAVED_SECONDS * UINT64_C(1000)) * budget->rate / 1000, most);
    }
    if (budget->balance < size + (need == NEED_TO_CHECK ? most / 4 : 0))
        return false;
    budget->balance -= size;
    return true;
}

static uint64_t walked_size(const struct unwound *unwound)
{
    const struct frame *first = unwound->frames, *last = &unwound->frames[unwound->count - 1];
    while (first < last && first->in_kernel)
        first++;
    return last->sp - first->sp + ROOT_FRAME_SIZE;
}

struct kept_snapshot choose_kept_snapshot(struct snapshot_budget *budget, const struct sample *sample,
                                          bool is_behind, struct unwound *unwound)
{
    const enum need need = sample->register_abi ? need_of(unwound) : NEED_NONE;
    if (need == NEED_NONE)
        return (struct kept_snapshot){0};
    struct kept_snapshot kept = {sample->register_abi, sample->user_registers, sample->user_stack,
                                 .is_full = sample->user_stack.size >= sample->user_stack_room};
    if (unwound->end == END_ROOT && walked_size(unwound) < kept.stack.size) {
        kept.stack.size = (size_t)walked_size(unwound);
        kept.is_full = true;
    }
    unwound->lacks_snapshot =
        is_behind || !try_to_spend(budget, kept.registers.size + kept.stack.size, need, sample->time);
    return unwound->lacks_snapshot ? (struct kept_snapshot){0} : kept;
}
