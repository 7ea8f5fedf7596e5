#include "support/shadow_stack.h"

enum {
    MAX_X86_INSTRUCTION = 15,
    X86_SYSCALL_SIZE = 2,
    NEAR = 64, /* an escaping function may still branch this far within itself */
    MAX_INLINE_THUNK = 32,
    X86_SHORT_JUMP_SIZE = 2,
    RISCV_T0 = 5, /* the link register of millicode */
};

struct moment moment_of(const struct trace *trace)
{
    return (struct moment){trace->machine, &trace->step, trace->is_emulated,
                           trace->stack_top - TRACE_STACK_SIZE, .memory = {trace->stack, TRACE_STACK_SIZE}};
}

static bool read_word(const struct moment *now, uint64_t address, uint64_t *word)
{
    struct cursor cursor = cursor_little_endian(span_from(now->memory, address - now->memory_start));
    *word = now->machine->word_size == 8 ? cursor_u64(&cursor) : cursor_u32(&cursor);
    return !cursor.failed;
}

static bool is_direct_branch(const struct traced_machine *machine, const struct step *step)
{
    const uint32_t code = step_code_word(step);
    if (machine->lr < 0)
        return (code & 0xfd) == 0xe9 || (code & 0xf0) == 0x70 || (code & 0xf0ff) == 0x800f;
    if (machine->arch == ARCH_RISCV64)
        return (code & 0x7f) == 0x63 || (code & 0x7f) == 0x6f ||
               ((code & 3) == 1 && (code & 0xe000) >= 0xa000);
    if (machine->arch == ARCH_ARM64)
        return code >> 26 == 5 || code >> 24 == 0x54 || (code >> 26 & 0x1f) == 0xd;
    if (!step->is_thumb)
        return (code >> 24 & 15) == 10;
    return (code & 0xf000) == 0xd000 || (code & 0xf800) == 0xe000 || (code & 0xf500) == 0xb100 ||
           (code & 0xc000f800) == 0x8000f000;
}

/* `ret`, `bx lr` or `jr t0`, with which outlined code ends. */
static bool is_return_by_link_register(const struct traced_machine *machine, const struct step *step)
{
    const uint32_t code = step_code_word(step);
    if (machine->arch == ARCH_ARM)
        return step->is_thumb ? (uint16_t)code == 0x4770 : code == 0xe12fff1e;
    if (machine->arch == ARCH_RISCV64)
        return (uint16_t)code == 0x8282 || code == 0x28067;
    return machine->arch == ARCH_ARM64 && code == 0xd65f03c0;
}

/* By `ret $N`. */
static uint64_t popped_arguments(const struct traced_machine *machine, const struct step *step)
{
    return machine->lr < 0 && step->code[0] == 0xc2 ? (uint16_t)(step_code_word(step) >> 8) : 0;
}

/* `mov %reg, (%rsp); ret` or `lea 8(%rsp), %rsp; ret`. */
static bool is_end_of_retpoline(const struct traced_machine *machine, const struct step *step)
{
    if (machine->arch == ARCH_I386)
        return (step_code_word(step) & 0xffffc7ff) == 0xc3240489 ||
               memcmp(step->code, "\x8d\x64\x24\x04\xc3", 5) == 0;
    return machine->arch == ARCH_X86_64 &&
           (((step_code_word(step) & 0xffc7fffb) == 0x24048948 && step->code[4] == 0xc3) ||
            memcmp(step->code, "\x48\x8d\x64\x24\x08\xc3", 6) == 0);
}

static bool are_on_two_stacks(const struct shadow_stack *shadow, uint64_t a, uint64_t b)
{
    return shadow->leap &&
           (MAX(a, b) - MIN(a, b) > shadow->leap || (shadow->own_bottom <= a && a <= shadow->own_top) !=
                                                        (shadow->own_bottom <= b && b <= shadow->own_top));
}

static uint64_t next_instruction(const struct traced_machine *machine, const struct step *step)
{
    if (machine->arch == ARCH_RISCV64)
        return step->registers[machine->pc] + ((step->code[0] & 3) == 3 ? 4 : 2);
    return step->registers[machine->pc] + (step->is_thumb && (uint16_t)step_code_word(step) < 0xe800 ? 2 : 4);
}

/* As from glibc 2.41's setcontext for arm64 to a coroutine's entry, which follows it. */
static bool was_near_indirect_jump(const struct traced_machine *machine, const struct step *before,
                                   uint64_t pc)
{
    return machine->arch == ARCH_ARM64 && pc != next_instruction(machine, before) &&
           !is_direct_branch(machine, before);
}

static struct shadow_frame *innermost(struct shadow_stack *shadow)
{
    return shadow->frames.items && shadow->frames.count ? &shadow->frames.items[shadow->frames.count - 1]
                                                        : NULL;
}

/* For a callee that starts at this step. */
static struct shadow_frame new_frame(const struct shadow_stack *shadow, const struct moment *now,
                                     enum shadow_kind kind, uint64_t address, uint64_t sp)
{
    return (struct shadow_frame){address,
                                 sp,
                                 kind,
                                 .entry_index = shadow->step_count,
                                 .saved_address.value = address,
                                 .saved_fp.value = now->step->registers[now->machine->fp]};
}

static void push(struct shadow_stack *shadow, const struct moment *now, enum shadow_kind kind,
                 uint64_t address, uint64_t sp)
{
    array_push(&shadow->frames, new_frame(shadow, now, kind, address, sp));
}

/* Where a function that has just been entered will return to, and with which stack pointer. */
static uint64_t return_address(const struct moment *now, uint64_t *sp)
{
    const struct traced_machine *machine = now->machine;
    *sp = now->step->registers[machine->sp];
    if (machine->lr >= 0)
        return now->step->registers[machine->lr] & machine->code_mask;
    uint64_t address;
    read_word(now, *sp, &address);
    *sp += machine->word_size;
    return address;
}

/* After a call of the very next instruction. */
static bool takes_own_address(const struct traced_machine *machine, const struct step *step)
{
    return machine->arch == ARCH_I386 &&
           ((step->code[0] & 0xf8) == 0x58 || (step_code_word(step) & 0xffc700) == 0x240400);
}

static bool was_call(const struct traced_machine *machine, const struct step *before,
                     const struct step *after, uint64_t address, uint64_t sp)
{
    const uint64_t from = before->registers[machine->pc], to = after->registers[machine->pc];
    if (machine->lr < 0)
        return sp == before->registers[machine->sp] && from < address &&
               address <= from + MAX_X86_INSTRUCTION &&
               (to <= from || to > address || (to == address && !takes_own_address(machine, after)));
    return address == next_instruction(machine, before) &&
           (to != address || before->registers[machine->lr] != after->registers[machine->lr]);
}

/* `jal t0` or `jalr t0`. */
static bool was_millicode_call(const struct traced_machine *machine, const struct step *before)
{
    return machine->arch == ARCH_RISCV64 && (step_code_word(before) & 0xff7) == (RISCV_T0 << 7 | 0x67);
}

static bool holds(const struct moment *now, uint64_t address, uint64_t value)
{
    uint64_t word;
    return read_word(now, address, &word) && !((word ^ value) & now->machine->code_mask);
}

static bool is_in_register(const struct moment *now, uint64_t address)
{
    const struct traced_machine *machine = now->machine;
    for (size_t i = 0; i < TRACE_REGISTERS; i++)
        if (i != machine->pc && (now->step->registers[i] & machine->code_mask) == address)
            return true;
    return false;
}

static void find_saved(const struct moment *now, uint64_t bottom, uint64_t top, struct saved_value *saved)
{
    const struct traced_machine *machine = now->machine;
    for (uint64_t at = bottom; at < top; at += machine->word_size)
        if (saved->place_count < COUNT_OF(saved->places) && holds(now, at, saved->value))
            saved->places[saved->place_count++] = at;
}

/* By its first call, a function has saved what it will save. */
static void note_call(struct shadow_frame *frame, const struct moment *now, bool will_watch)
{
    if (!frame || frame->has_called || frame->switched_at)
        return;
    frame->has_called = true;
    if (!will_watch)
        return;
    const struct traced_machine *machine = now->machine;
    const uint64_t sp = now->step->registers[machine->sp];
    find_saved(now, machine->lr < 0 ? frame->sp - machine->word_size : sp, frame->sp, &frame->saved_address);
    find_saved(now, sp, frame->sp, &frame->saved_fp);
}

static void watch_saved(const struct moment *now, size_t step, struct saved_value *saved)
{
    for (size_t i = saved->place_count; i--;) {
        if (!holds(now, saved->places[i], saved->value)) {
            saved->places[i] = saved->places[--saved->place_count];
            saved->overwritten_at = step;
        }
    }
}

static void watch_frames(struct shadow_stack *shadow, const struct moment *now)
{
    uint64_t caller_sp;
    return_address(now, &caller_sp);
    for (size_t i = shadow->frames.count; i-- && !shadow->frames.items[i].switched_at;) {
        struct shadow_frame *frame = &shadow->frames.items[i];
        if (!frame->released_at && caller_sp > frame->sp)
            frame->released_at = shadow->step_count;
        if (!frame->released_at) {
            watch_saved(now, shadow->step_count, &frame->saved_address);
            watch_saved(now, shadow->step_count, &frame->saved_fp);
        }
    }
}

static void watch_registers(struct shadow_frame *frame, const struct moment *now, size_t step)
{
    const struct traced_machine *machine = now->machine;
    const uint64_t *registers = now->step->registers;
    if (frame && !frame->clobbered_at &&
        (registers[machine->fp] != frame->saved_fp.value ||
         (machine->lr >= 0 && (registers[machine->lr] & machine->code_mask) != frame->address)))
        frame->clobbered_at = step;
}

/* Of the innermost function, whose escape has just landed. */
static size_t first_destructive_step(const struct moment *now, const struct shadow_frame *frame)
{
    /* A function that calls none, such as longjmp's last part, does nothing but restore registers. */
    if (!frame->has_called)
        return frame->entry_index;
    /* Others load the landing's frame pointer from where they saved their own, if the two differ. */
    const bool changed_fp = frame->saved_fp.value != now->step->registers[now->machine->fp];
    return changed_fp && frame->saved_fp.overwritten_at ? frame->saved_fp.overwritten_at : frame->released_at;
}

static void enter_handler(struct shadow_stack *shadow, const struct moment *now)
{
    const struct traced_machine *machine = now->machine;
    const struct step *before = &shadow->previous;
    /* qemu shows no step between a system call and the signal that it raises. */
    uint64_t pc = before->registers[machine->pc];
    if (now->is_emulated && step_is_system_call(machine, before))
        pc = machine->lr < 0 ? pc + X86_SYSCALL_SIZE : next_instruction(machine, before);
    push(shadow, now, SHADOW_INTERRUPTED, pc, before->registers[machine->sp]);
    if (are_on_two_stacks(shadow, before->registers[machine->sp], now->step->registers[machine->sp]))
        innermost(shadow)->switched_at = shadow->step_count;
    uint64_t sp;
    const uint64_t trampoline = return_address(now, &sp);
    push(shadow, now, SHADOW_TRAMPOLINE, trampoline, sp);
}

/* The innermost frame is the call that was pending at the landing, and goes. */
static void land(struct shadow_stack *shadow, struct escape escape)
{
    shadow_stack_callers(shadow, &escape.callers);
    shadow->frames.count--;
    array_push(&shadow->escapes, escape);
}

static void escape(struct shadow_stack *shadow, const struct moment *now)
{
    const uint64_t pc = now->step->registers[now->machine->pc], sp = now->step->registers[now->machine->sp];
    const struct shadow_frame *frame = innermost(shadow);
    const size_t entered = frame->entry_index, depth = shadow->frames.count;
    size_t first = first_destructive_step(now, frame);
    /* On i386, setjmp's argument can lie lower than those of a call that is pending. */
    const size_t left = (size_t)table_get(&shadow->depth_by_return_address, pc);
    for (; frame && (frame->sp <= sp || shadow->frames.count == left) && !frame->switched_at;
         frame = innermost(shadow)) {
        shadow->is_inconsistent |= frame->kind == SHADOW_INTERRUPTED || frame->kind == SHADOW_TRAMPOLINE;
        if (frame->saved_address.overwritten_at > entered)
            first = MIN(first, frame->saved_address.overwritten_at);
        shadow->frames.count--;
    }
    if (shadow->frames.count == depth)
        return;
    shadow->frames.count++;
    land(shadow, (struct escape){first, shadow->step_count, depth, .landing = pc});
}

static shadow_frame_array take_suspended(suspended_stacks *stacks, size_t index)
{
    const shadow_frame_array taken = stacks->items[index];
    memmove(stacks->items + index, stacks->items + index + 1, (--stacks->count - index) * sizeof taken);
    return taken;
}

/* The frames of each stack apart. They replace those of whatever ran on that stack before. */
static void suspend(struct shadow_stack *shadow)
{
    shadow_frame_array part = {0};
    array_for_each (frame, &shadow->frames) {
        array_push(&part, *frame);
        if (!frame->switched_at)
            continue;
        for (size_t i = shadow->suspended->count; i--;)
            if (shadow->suspended->items[i].items[0].sp == part.items[0].sp)
                free(take_suspended(shadow->suspended, i).items);
        array_push(shadow->suspended, part);
        part = (shadow_frame_array){0};
    }
    array_deinit(&part);
    array_deinit(&shadow->frames);
}

/* How well a landing fits a call that is pending in a suspended stack. */
enum fit {
    FIT_NONE,
    FIT_SP,      /* as after longjmp, or Go's recover */
    FIT_ADDRESS, /* Go moves a stack to grow it */
    FIT_CALLEE,  /* glibc's swapcontext for arm64 goes on within itself, and then returns */
    FIT_BOTH,
};

static enum fit fit_of(const shadow_frame_array *stack, size_t index, const struct moment *now)
{
    const uint64_t pc = now->step->registers[now->machine->pc], sp = now->step->registers[now->machine->sp];
    const struct shadow_frame *frame = &stack->items[index];
    if (frame->address == pc)
        return frame->sp == sp ? FIT_BOTH : index + 1 == stack->count ? FIT_ADDRESS : FIT_NONE;
    if (frame->kind == SHADOW_CALL && frame->sp == sp && is_in_register(now, frame->address))
        return FIT_CALLEE;
    return frame->sp == sp && index && frame[-1].sp != sp ? FIT_SP : FIT_NONE;
}

/* Leaves the pending call innermost. False if no suspended stack has one that fits. */
static bool resume(struct shadow_stack *shadow, const struct moment *now)
{
    const uint64_t pc = now->step->registers[now->machine->pc], sp = now->step->registers[now->machine->sp];
    enum fit best = FIT_NONE;
    size_t index = 0, depth = 0;
    for (size_t i = shadow->suspended->count; i--;) {
        const shadow_frame_array *stack = &shadow->suspended->items[i];
        for (size_t j = stack->count; j--;) {
            const enum fit fit = fit_of(stack, j, now);
            if (fit > best) {
                best = fit;
                index = i;
                depth = j + 1;
            }
        }
    }
    if (best == FIT_NONE)
        return false;
    shadow->frames = take_suspended(shadow->suspended, index);
    shadow->frames.count = depth;
    innermost(shadow)->switched_at = 0;
    if (best == FIT_CALLEE)
        push(shadow, now, SHADOW_CALL, pc, sp);
    const uint64_t moved = sp - innermost(shadow)->sp;
    array_for_each (frame, &shadow->frames) {
        frame->sp += moved;
        if (moved)
            frame->saved_address.place_count = frame->saved_fp.place_count = 0;
    }
    return true;
}

/* The innermost function has gone to another stack, and now jumps away. */
static void finish_switch(struct shadow_stack *shadow, const struct moment *now)
{
    const struct shadow_frame *frame = innermost(shadow);
    struct escape escape = {frame->switched_at, shadow->step_count, .depth_before = shadow->frames.count};
    if (!frame->has_called && frame->clobbered_at)
        escape.first = MIN(escape.first, frame->clobbered_at);
    suspend(shadow);
    if (resume(shadow, now)) {
        escape.landing = now->step->registers[now->machine->pc];
        land(shadow, escape);
        return;
    }
    array_push(&shadow->escapes, escape);
    uint64_t caller_sp;
    const uint64_t sentinel = return_address(now, &caller_sp);
    push(shadow, now, SHADOW_SENTINEL, sentinel, caller_sp);
}

static void follow_stack_pointer(struct shadow_stack *shadow, const struct moment *now)
{
    const uint64_t sp = now->step->registers[now->machine->sp];
    const uint64_t before = shadow->previous.registers[now->machine->sp];
    if (!before || now->step->enters_handler || !are_on_two_stacks(shadow, before, sp))
        return;
    if (!shadow->frames.count) /* a root that switches, as at the end of a coroutine */
        push(shadow, now, SHADOW_SENTINEL, 0, before);
    struct shadow_frame *frame = innermost(shadow);
    if (!are_on_two_stacks(shadow, frame->sp, sp))
        frame->switched_at = 0;
    else if (!frame->switched_at)
        frame->switched_at = shadow->step_count;
}

static void follow_call(struct shadow_stack *shadow, const struct moment *now, uint64_t address, uint64_t sp)
{
    if (is_end_of_retpoline(now->machine, now->step))
        return;
    note_call(innermost(shadow), now, !shadow->skips_watching);
    push(shadow, now, SHADOW_CALL, address, sp);
    if (now->machine->arch == ARCH_I386)
        table_put(&shadow->depth_by_return_address, address, shadow->frames.count);
    /* gcc's -mindirect-branch=thunk-inline jumps over the thunk, and calls back to it. */
    const uint64_t pc = now->step->registers[now->machine->pc];
    if (now->machine->lr < 0 && shadow->pc_before_previous + X86_SHORT_JUMP_SIZE == pc &&
        address - pc <= MAX_INLINE_THUNK)
        innermost(shadow)->inline_thunk = pc;
}

static void follow_step(struct shadow_stack *shadow, const struct moment *now)
{
    const struct traced_machine *machine = now->machine;
    const struct step *before = &shadow->previous;
    const uint64_t pc = now->step->registers[machine->pc], sp = now->step->registers[machine->sp];
    const bool went_far = pc - before->registers[machine->pc] + NEAR > 2 * NEAR;
    const bool could_escape = went_far && !is_direct_branch(machine, before);
    struct shadow_frame *frame = innermost(shadow);
    uint64_t caller_sp;
    const uint64_t address = return_address(now, &caller_sp);

    if (frame && (pc < frame->inline_thunk || pc >= frame->address))
        frame->inline_thunk = 0;
    if (now->step->enters_handler) {
        enter_handler(shadow, now);
    } else if (frame && pc == frame->address &&
               (sp == frame->sp + popped_arguments(machine, before) ||
                (!frame->switched_at && is_return_by_link_register(machine, before)))) {
        shadow->frames.count--;
    } else if (was_millicode_call(machine, before)) {
        push(shadow, now, SHADOW_CALL, now->step->registers[RISCV_T0], sp);
    } else if (was_call(machine, before, now->step, address, caller_sp)) {
        follow_call(shadow, now, address, caller_sp);
    } else if (frame && frame->kind == SHADOW_INTERRUPTED && went_far && caller_sp <= frame->sp) {
        shadow->is_inconsistent = true;
    } else if (frame && frame->switched_at) {
        if (could_escape || was_near_indirect_jump(machine, before, pc))
            finish_switch(shadow, now);
    } else if (frame && caller_sp > frame->sp && could_escape) {
        escape(shadow, now);
    } else if (frame && frame->has_called && caller_sp == frame->sp && went_far) { /* a tail call */
        *frame = new_frame(shadow, now, frame->kind, frame->address, frame->sp);
    }
}

void shadow_stack_advance(struct shadow_stack *shadow, const struct moment *now)
{
    follow_stack_pointer(shadow, now);
    if (!shadow->skips_watching) {
        watch_frames(shadow, now);
        watch_registers(innermost(shadow), now, shadow->step_count);
    }
    if (shadow->previous.registers[now->machine->pc])
        follow_step(shadow, now);
    shadow->pc_before_previous = shadow->previous.registers[now->machine->pc];
    shadow->previous = *now->step;
    shadow->step_count++;
}

void shadow_stack_callers(const struct shadow_stack *shadow, place_array *callers)
{
    callers->count = 0;
    array_for_each (frame, &shadow->frames)
        if (!frame->inline_thunk)
            array_push(callers, (struct place){frame->address, frame->kind, frame->switched_at != 0});
}

bool shadow_address_survives(const struct moment *now, uint64_t address)
{
    const struct traced_machine *machine = now->machine;
    struct saved_value saved = {.value = address};
    find_saved(now, now->step->registers[machine->sp], now->memory_start + now->memory.size, &saved);
    return saved.place_count != 0 || is_in_register(now, address);
}

void shadow_stack_deinit(struct shadow_stack *shadow)
{
    array_deinit(&shadow->frames);
    array_for_each (escape, &shadow->escapes)
        array_deinit(&escape->callers);
    array_deinit(&shadow->escapes);
    table_deinit(&shadow->depth_by_return_address);
}

void suspended_stacks_deinit(suspended_stacks *stacks)
{
    array_for_each (stack, stacks)
        array_deinit(stack);
    array_deinit(stacks);
}
