/* A caller's snapshot, chain or address to frames. */
#include "base/prefetch.h"
#include "library/process.h"
#include "process/code_place.h"
#include "unwind/unwinder.h"

#include <inttypes.h>

enum {
    MAX_PREFETCHED_STACK = 4096,
};

/* Generated code is taken as it was last described. */
#define NOW UINT64_MAX

static bool find_code(const void *context, uint64_t address, struct code_place *place)
{
    const struct unspool_process *process = context;
    const struct mapping *mapping = address_space_find(process->space, address);
    if (mapping)
        *place = place_in_mapping(process->space, mapping, address, NOW);
    return mapping != NULL;
}

static void find_generated(const void *context, uint64_t address, struct code_place *place)
{
    if (!find_code(context, address, place))
        place->offset--; /* the byte before the one that was placed */
}

static struct frame unchecked_frame(const struct unspool_process *process, uint64_t address, bool is_calling)
{
    address &= ~(uint64_t)process->architecture->isa_bit;
    struct code_place place = {NULL, address};
    if (find_code(process, address - is_calling, &place))
        place.offset += is_calling;
    return (struct frame){.module = place.module,
                          .offset = place.offset,
                          .address = address,
                          .kind = is_calling ? FRAME_CALLING : FRAME_INTERRUPTED,
                          .via = SOURCE_SAMPLE};
}

/* The callback may use the library, with another session. */
static bool read_memory(const void *context, uint64_t address, void *bytes, size_t size)
{
    const struct unspool_snapshot *given = context;
    struct ledger *ledger = ledger_enter(NULL);
    const bool is_read = given->read_memory(given->context, address, bytes, size) == 0;
    ledger_enter(ledger);
    return is_read;
}

static enum unspool_status take_snapshot(struct unspool *session, const struct unspool_snapshot *given,
                                         struct unspool_snapshot *copy)
{
    if (!copy_sized(copy, sizeof *copy, given, "unspool_snapshot", &session->error))
        return UNSPOOL_BAD_ARGUMENT;
    if (copy->flags & ~(uint64_t)(UNSPOOL_IN_KERNEL | UNSPOOL_STACK_ENDS | UNSPOOL_FAULTED))
        return refuse(session, "a snapshot has unknown flags: %#" PRIx64, copy->flags);
    if ((copy->register_mask && !copy->registers) || (copy->stack_size && !copy->stack) ||
        (copy->chain_length && !copy->chain))
        return refuse(session, "a snapshot's registers, stack or chain is null, but not empty");
    while (copy->chain_length && !copy->chain[copy->chain_length - 1])
        copy->chain_length--;
    return UNSPOOL_OK;
}

static struct span span_of_words(const uint64_t *words, size_t count)
{
    return (struct span){(const uint8_t *)words, count * sizeof *words};
}

static struct task task_of(const struct unspool_process *process, const struct unspool_snapshot *given)
{
    const size_t register_count = (size_t)__builtin_popcountll(given->register_mask);
    return (struct task){
        .architecture = process->architecture,
        .map = {find_code, process, address_space_version(process->space), find_generated, process->end},
        .registers = {given->register_mask, span_of_words(given->registers, register_count), false},
        .is_in_kernel = given->flags & UNSPOOL_IN_KERNEL,
        .has_faulted = given->flags & UNSPOOL_FAULTED,
    };
}

static enum unspool_status walk(const struct unspool_process *process, const struct unspool_snapshot *given)
{
    struct unspool *session = process->session;
    struct backtrace *backtrace = &session->backtrace;
    struct task task = task_of(process, given);
    const struct memory_reader reader = {read_memory, given};
    struct snapshot snapshot = {
        .bytes = {given->stack, given->stack_size},
        .is_full = !(given->flags & UNSPOOL_STACK_ENDS) && !given->read_memory,
        .chain = cursor_over(span_of_words(given->chain, given->chain_length), false),
        .beyond = given->read_memory ? &reader : NULL,
    };
    if (given->chain_length)
        task.pc = cursor_u64(&snapshot.chain);
    const bool has_memory = given->stack_size || given->read_memory;
    uint64_t pc;
    if (task_register(&task, task.architecture->pc, &pc))
        task.pc = has_memory || !given->chain_length ? pc : task.pc;
    else if (!given->chain_length)
        return refuse(session, "a snapshot needs the pc among its registers, or a chain");
    if (has_memory && !task_register(&task, task.architecture->sp, &snapshot.sp))
        return refuse(session, "a snapshot with memory needs sp among its registers");

    const bool is_walked =
        has_memory ? unwind_snapshot(session->unwinder, &task, &snapshot, backtrace)
                   : given->chain_length && unwind_chain(session->unwinder, &task, snapshot.chain, backtrace);
    if (!is_walked && backtrace_add(backtrace, unchecked_frame(process, task.pc, false)))
        backtrace_end(backtrace, has_memory || given->chain_length ? END_BAD_MEMORY : END_NOT_RECORDED, NULL);
    return UNSPOOL_OK;
}

static enum unspool_status unwind(const struct unspool_process *process, const struct unspool_snapshot *given,
                                  const struct unspool_stack **stack)
{
    struct unspool *session = process->session;
    struct unspool_snapshot snapshot;
    enum unspool_status status = take_snapshot(session, given, &snapshot);
    if (status != UNSPOOL_OK)
        return status;
    if (!session->unwinder)
        session->unwinder = unwinder_create();
    /* Each step depends on the last, and the bytes were seldom written by this processor. */
    prefetch((struct span){snapshot.stack, MIN(snapshot.stack_size, session->usual_stack_use * 3 / 2)});
    struct unwound unwound;
    backtrace_begin(&session->backtrace, session->max_frames, &unwound);
    status = walk(process, &snapshot);
    if (status != UNSPOOL_OK)
        return status;
    backtrace_finish(&session->backtrace);
    if (snapshot.stack_size) {
        const uint64_t used = unwound.frames[unwound.count - 1].sp - unwound.frames[0].sp;
        session->usual_stack_use =
            (session->usual_stack_use * 3 + (size_t)MIN(used, MAX_PREFETCHED_STACK)) / 4;
    }
    catalog_publish_stack(&session->catalog, &unwound, &session->stack);
    *stack = &session->stack.visible;
    return UNSPOOL_OK;
}

enum unspool_status unspool_unwind(struct unspool_process *process, const struct unspool_snapshot *snapshot,
                                   const struct unspool_stack **stack)
{
    *stack = NULL;
    RETURN_FROM_SESSION(process->session, unwind(process, snapshot, stack));
}

static enum unspool_status locate(const struct unspool_process *process, uint64_t address, uint32_t flags,
                                  struct unspool_frame *result)
{
    if (flags & ~(uint32_t)UNSPOOL_FRAME_CALLING)
        return refuse(process->session, "an address to be located has unknown flags: %#" PRIx32, flags);
    const struct frame frame = unchecked_frame(process, address, flags & UNSPOOL_FRAME_CALLING);
    catalog_publish_frames(&process->session->catalog, &frame, 1, result);
    return UNSPOOL_OK;
}

enum unspool_status unspool_locate(struct unspool_process *process, uint64_t address, uint32_t flags,
                                   struct unspool_frame *frame)
{
    RETURN_FROM_SESSION(process->session, locate(process, address, flags, frame));
}
