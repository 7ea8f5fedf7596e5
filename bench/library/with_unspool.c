#include "contender.h"

#include "base/file.h"

#include <stdio.h>
#include <unspool/unspool.h>

static struct unspool *session;
static struct unspool_process *target;

static void check(enum unspool_status status)
{
    if (status != UNSPOOL_OK)
        abort();
}

static void set_up(const struct process *process)
{
    check(unspool_create(
        &(struct unspool_options){.size = sizeof(struct unspool_options), .max_frames = MAX_FRAMES},
        &session));
    check(unspool_process_create(session, "x86_64", 0, &target));
    array_for_each (code, &process->code) {
        const struct unspool_mapping mapping = {.size = sizeof mapping,
                                                .path = code->recorded_path,
                                                .start = code->start,
                                                .end = code->end,
                                                .offset = code->offset};
        check(unspool_process_map(target, &mapping));
    }
}

static void unwind(const struct snapshot *snapshot, struct trace *trace)
{
    const struct unspool_snapshot given = {.size = sizeof given,
                                           .registers = snapshot->registers,
                                           .register_mask = REGISTER_MASK,
                                           .stack = snapshot->stack.data,
                                           .stack_size = snapshot->stack.size,
                                           .flags = snapshot->is_full ? 0 : UNSPOOL_STACK_ENDS};
    const struct unspool_stack *stack;
    check(unspool_unwind(target, &given, &stack));
    for (size_t i = 0; i < stack->count; i++)
        trace_add(trace, stack->frames[i].address, stack->frames[i].flags & UNSPOOL_FRAME_CALLING);
}

void print_name(uint64_t address, bool is_calling)
{
    struct unspool_frame frame;
    const struct unspool_symbol *symbol;
    check(unspool_locate(target, address, is_calling ? UNSPOOL_FRAME_CALLING : 0, &frame));
    check(unspool_name(session, &frame, 1, &symbol));
    if (symbol->function)
        printf("%s", symbol->function);
    else
        printf("[%s]", frame.module ? path_name(frame.module->path) : "unknown");
}

const struct contender with_unspool = {"libunspool", set_up, unwind};
