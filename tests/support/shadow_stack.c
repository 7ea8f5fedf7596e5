#include "support/shadow_stack.h"

enum {
    MAX_X86_INSTRUCTION = 15,
    X86_SYSCALL_SIZE = 2,
    NEAR = 64, /* an escaping function may still branch this far within itself */
};

static uint64_t next_arm_instruction(const struct machine *machine, const struct step *step)
{
    return step->registers[machine->pc] + (step->is_thumb && (uint16_t)step_code_word(step) < 0xe800 ? 2 : 4);
}

static struct shadow_frame *innermost(struct shadow_stack *shadow)
{
    return shadow->frames.items && shadow->frames.count ? &shadow->frames.items[shadow->frames.count - 1]
                                                        : NULL;
}

/* For a callee that starts at this step. */
static struct shadow_frame new_frame(const struct shadow_stack *shadow, const struct trace *trace,
                                     enum shadow_kind kind, uint64_t address, uint64_t sp)
{
    return (struct shadow_frame){address,
                                 sp,
                                 kind,
                                 .entry_index = shadow->step_count,
                                 .saved_address.value = address,
                                 .saved_fp.value = trace->step.registers[trace->machine->fp]};
}

static void push(struct shadow_stack *shadow, const struct trace *trace, enum shadow_kind kind,
                 uint64_t address, uint64_t sp)
{
    array_push(&shadow->frames, new_frame(shadow, trace, kind, address, sp));
}

/* Where a function that has just been entered will return to, and with which stack pointer. */
static uint64_t return_address(const struct trace *trace, uint64_t *sp)
{
    const struct machine *machine = trace->machine;
    *sp = trace->step.registers[machine->sp];
    if (machine->lr >= 0)
        return trace->step.registers[machine->lr] & machine->code_mask;
    uint64_t address;
    trace_read_word(trace, *sp, &address);
    *sp += machine->word_size;
    return address;
}

static bool was_call(const struct machine *machine, const struct step *before, const struct step *after,
                     uint64_t address, uint64_t sp)
{
    const uint64_t from = before->registers[machine->pc], to = after->registers[machine->pc];
    if (machine->lr < 0)
        return sp == before->registers[machine->sp] && from < address &&
               address <= from + MAX_X86_INSTRUCTION && (to <= from || to >= address);
    return address == next_arm_instruction(machine, before) &&
           (to != address || before->registers[machine->lr] != after->registers[machine->lr]);
}

static bool holds(const struct trace *trace, uint64_t address, uint64_t value)
{
    uint64_t word;
    return trace_read_word(trace, address, &word) && !((word ^ value) & trace->machine->code_mask);
}

static void find_saved(const struct trace *trace, uint64_t bottom, uint64_t top, struct saved_value *saved)
{
    const struct machine *machine = trace->machine;
    for (uint64_t at = bottom; at < top; at += machine->word_size)
        if (saved->place_count < COUNT_OF(saved->places) && holds(trace, at, saved->value))
            saved->places[saved->place_count++] = at;
}

/* By its first call, a function has saved what it will save. */
static void note_call(struct shadow_frame *frame, const struct trace *trace)
{
    if (!frame || frame->has_called)
        return;
    frame->has_called = true;
    const struct machine *machine = trace->machine;
    const uint64_t sp = trace->step.registers[machine->sp];
    find_saved(trace, machine->lr < 0 ? frame->sp - machine->word_size : sp, frame->sp,
               &frame->saved_address);
    find_saved(trace, sp, frame->sp, &frame->saved_fp);
}

static void watch_saved(const struct trace *trace, size_t step, struct saved_value *saved)
{
    for (size_t i = saved->place_count; i--;) {
        if (!holds(trace, saved->places[i], saved->value)) {
            saved->places[i] = saved->places[--saved->place_count];
            saved->overwritten_at = step;
        }
    }
}

static void watch_frames(struct shadow_stack *shadow, const struct trace *trace)
{
    uint64_t caller_sp;
    return_address(trace, &caller_sp);
    array_for_each (frame, &shadow->frames) {
        if (!frame->released_at && caller_sp > frame->sp)
            frame->released_at = shadow->step_count;
        if (!frame->released_at) {
            watch_saved(trace, shadow->step_count, &frame->saved_address);
            watch_saved(trace, shadow->step_count, &frame->saved_fp);
        }
    }
}

/* Of the innermost function, whose escape has just landed. */
static size_t first_destructive_step(const struct trace *trace, const struct shadow_frame *frame)
{
    /* A function that calls none, such as longjmp's last part, does nothing but restore registers. */
    if (!frame->has_called)
        return frame->entry_index;
    /* Others load the landing's frame pointer from where they saved their own, if the two differ. */
    const bool changed_fp = frame->saved_fp.value != trace->step.registers[trace->machine->fp];
    return changed_fp && frame->saved_fp.overwritten_at ? frame->saved_fp.overwritten_at : frame->released_at;
}

static void enter_handler(struct shadow_stack *shadow, const struct trace *trace)
{
    const struct machine *machine = trace->machine;
    const struct step *before = &shadow->previous;
    /* qemu shows no step between a system call and the signal that it raises. */
    uint64_t pc = before->registers[machine->pc];
    if (trace->is_emulated && step_is_system_call(machine, before))
        pc = machine->lr < 0 ? pc + X86_SYSCALL_SIZE : next_arm_instruction(machine, before);
    push(shadow, trace, SHADOW_INTERRUPTED, pc, before->registers[machine->sp]);
    uint64_t sp;
    const uint64_t trampoline = return_address(trace, &sp);
    push(shadow, trace, SHADOW_TRAMPOLINE, trampoline, sp);
}

static void escape(struct shadow_stack *shadow, const struct trace *trace)
{
    const uint64_t pc = trace->step.registers[trace->machine->pc],
                   sp = trace->step.registers[trace->machine->sp];
    const struct shadow_frame *frame = innermost(shadow);
    const size_t entered = frame->entry_index, depth = shadow->frames.count;
    size_t first = first_destructive_step(trace, frame);
    for (; frame && frame->sp <= sp; frame = innermost(shadow)) {
        shadow->is_inconsistent |= frame->kind != SHADOW_CALL;
        if (frame->saved_address.overwritten_at > entered)
            first = MIN(first, frame->saved_address.overwritten_at);
        shadow->frames.count--;
    }
    array_push(&shadow->escapes, (struct escape){first, shadow->step_count, pc, depth, shadow->frames.count});
}

static void follow_step(struct shadow_stack *shadow, const struct trace *trace)
{
    const struct machine *machine = trace->machine;
    const uint64_t pc = trace->step.registers[machine->pc], sp = trace->step.registers[machine->sp];
    const bool went_far = pc - shadow->previous.registers[machine->pc] + NEAR > 2 * NEAR;
    struct shadow_frame *frame = innermost(shadow);
    uint64_t caller_sp;
    const uint64_t address = return_address(trace, &caller_sp);

    if (trace->step.enters_handler) {
        enter_handler(shadow, trace);
    } else if (frame && pc == frame->address && sp == frame->sp) {
        shadow->frames.count--;
    } else if (was_call(machine, &shadow->previous, &trace->step, address, caller_sp)) {
        note_call(frame, trace);
        push(shadow, trace, SHADOW_CALL, address, caller_sp);
    } else if (frame && caller_sp > frame->sp && went_far) {
        escape(shadow, trace);
    } else if (frame && frame->kind == SHADOW_INTERRUPTED && went_far) {
        shadow->is_inconsistent = true;
    } else if (frame && frame->has_called && caller_sp == frame->sp && went_far) { /* a tail call */
        *frame = new_frame(shadow, trace, frame->kind, frame->address, frame->sp);
    }
}

void shadow_stack_advance(struct shadow_stack *shadow, const struct trace *trace)
{
    watch_frames(shadow, trace);
    if (shadow->step_count)
        follow_step(shadow, trace);
    shadow->previous = trace->step;
    shadow->step_count++;
}

bool shadow_address_survives(const struct trace *trace, uint64_t address)
{
    const struct machine *machine = trace->machine;
    for (size_t i = 0; i < TRACE_REGISTERS; i++)
        if (i != machine->pc && (trace->step.registers[i] & machine->code_mask) == address)
            return true;
    struct saved_value saved = {.value = address};
    find_saved(trace, trace->step.registers[machine->sp], trace->stack_top, &saved);
    return saved.place_count != 0;
}

void shadow_stack_deinit(struct shadow_stack *shadow)
{
    array_deinit(&shadow->frames);
    array_deinit(&shadow->escapes);
}
