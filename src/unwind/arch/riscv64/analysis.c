/* Reading RISC-V code. */
#include "base/cursor.h"
#include "isa/riscv64.h"
#include "unwind/analysis/lookback.h"
#include "unwind/arch/lr_copies.h"
#include "unwind/arch/lr_prologues.h"
#include "unwind/arch/riscv64/millicode.h"
#include "unwind/arch/riscv64/riscv64.h"

enum {
    MAX_RUN_UP = 512, /* halfwords */
    SWITCH_REACH = 6,
    MAX_SAVED_REGISTERS = 13,
    MAX_CASE_DISTANCE = 64 << 10,
    FRAME_REACH = 96, /* instructions */
};

/* A halfword that cannot begin a long instruction ends one of either size. From there, long ones follow. */
static bool is_instruction(const struct code *code, struct position at)
{
    unsigned count = 0;
    for (uint64_t byte; count < MAX_RUN_UP &&
                        code_read(code, at.address - 2 * (uint64_t)(count + 1), 1, &byte) &&
                        riscv64_size((uint8_t)byte) == 4;)
        count++;
    return count % 2 == 0;
}

static unsigned size_before(const struct code *code, struct position at)
{
    return is_instruction(code, (struct position){at.address - 2, at.isa}) ? 2 : 4;
}

/* For shorter encodings, clang saves the registers of a large frame through a copy: "addi a5, sp, 1792". */
static void rebase_save_on_sp(const struct code *code, struct position at, struct effect *store)
{
    const struct architecture *architecture = code->architecture;
    if (register_in(architecture->frame_bases, store->base) ||
        !register_in(architecture->callee_saved | REGISTER_BIT(architecture->lr), store->value))
        return;
    struct instruction before;
    const struct effect *effect = &before.effects[0];
    for (int passed = 0; passed < MAX_SAVED_REGISTERS; passed++) {
        at.address -= size_before(code, at);
        if (!code_decode_alone(code, at, &before) || before.flow != FLOW_NEXT || before.effect_count != 1)
            return;
        if (effect->operation != OP_STORE)
            break;
    }
    if (effect->operation == OP_ADD_CONSTANT && effect->value == store->base &&
        effect->base == architecture->sp) {
        store->base = effect->base;
        store->constant += effect->constant;
    }
}

static void read_in_context(const struct code *code, struct position at, struct instruction *instruction)
{
    struct instruction before;
    if ((instruction->flow != FLOW_NEXT && instruction->flow != FLOW_JUMP) || instruction->clobbered) {
        const struct position previous = {at.address - size_before(code, at), at.isa};
        if (code_decode_alone(code, previous, &before) && previous.address + before.size == at.address)
            riscv64_join(&before, code_from(code, at.address), instruction);
    }
    if (instruction->effect_count == 1 && instruction->effects[0].operation == OP_STORE)
        rebase_save_on_sp(code, at, &instruction->effects[0]);
    inline_millicode(code, instruction);
}

static unsigned keeps_lr(const struct code *code, struct position at)
{
    struct instruction call;
    return find_call_before(code, at, &call) && call.is_inlined_call ? code->architecture->lr : NO_REGISTER;
}

/* Outside position-independent code, a table holds whole addresses of 32 bits. No pointer is loaded so. */
static bool is_switch(const struct code *code, struct position at, const struct instruction *jump)
{
    const unsigned number = jump_register(jump);
    struct instruction before;
    for (int passed = 0; passed < SWITCH_REACH && step_back(code, &at, &before) && before.flow == FLOW_NEXT;
         passed++)
        if (register_in(written_registers(&before), number))
            return before.clobbered || is_jump_to_sum(code, jump, &before);
    return false;
}

/* A table of offsets from its own start, which is still in a register: "add a5, a5, a4; jr a5". */
static bool follow_first_case(struct explorer *explorer)
{
    const struct code *code = explorer->code;
    struct position at = {explorer->path.at.address - explorer->instruction.size, ISA_RISCV64};
    struct instruction sum;
    if (!code->image || !step_back(code, &at, &sum) || !is_jump_to_sum(code, &explorer->instruction, &sum))
        return false;
    const struct effect *effect = &sum.effects[0];
    const struct value start =
        explorer->path.machine.registers[effect->base == effect->value ? effect->other : effect->base];
    if (!value_is_based_on(start, REGISTER_ZERO))
        return false;
    const uint64_t table = value_constant(code, start);
    struct cursor entries = cursor_little_endian(elf_bytes_at(code->image, table));
    const uint64_t first = table + (uint64_t)(int32_t)cursor_u32(&entries);
    if (entries.failed || first - at.address + MAX_CASE_DISTANCE > 2 * (uint64_t)MAX_CASE_DISTANCE)
        return false;
    explorer_branch(explorer, (struct position){first, ISA_RISCV64}, UNPREDICATED);
    return true;
}

static enum confidence judge_tail_call(const struct explorer *explorer, bool has_released)
{
    if (is_switch(explorer->code, explorer->path.at, &explorer->instruction))
        return CONFIDENCE_NONE;
    const struct path *path = &explorer->path;
    const unsigned sp = explorer->code->architecture->sp;
    has_released |= path->had_frame && value_equals(path->machine.registers[sp], value_initial(sp));
    return has_released ? CONFIDENCE_PROVEN : CONFIDENCE_GUESS;
}

static bool takes_stack(const struct code *code, const struct instruction *instruction)
{
    return sp_change(code, instruction) < 0;
}

/* Taking stack marks a prologue, as ra can be saved long after that, or not at all. But a function with a
 * frame pointer also takes stack in its body, for arguments and for alloca. */
static bool opens_frame(const struct code *code, struct position at, const struct instruction *instruction)
{
    if (!takes_stack(code, instruction))
        return false;
    struct machine machine;
    machine_init(&machine, code->architecture);
    struct instruction next;
    for (int passed = 0; passed < FRAME_REACH && code_decode(code, at, &next); passed++) {
        if (is_call(&next))
            return machine_find_saved(&machine, code->architecture->lr) != NULL;
        if (uses_callers_pointer(&machine, code->architecture, &next))
            return false;
        if (ends_block(&next) && next.flow != FLOW_JUMP)
            break;
        machine_execute(&machine, code, &next);
        at.address = ends_block(&next) ? next.target : at.address + next.size;
    }
    return true;
}

static void find_starts(struct start_finder *finder, bool may_be_in_prologue)
{
    static const struct prologue_style style = {.opens_frame = opens_frame, .is_instruction = is_instruction};
    find_starts_by_lr(finder, may_be_in_prologue, &style);
}

/* Without a frame pointer, a function takes stack only before its first call. */
static bool is_impossible(const struct explorer *explorer, bool start_is_sure)
{
    const struct architecture *architecture = explorer->code->architecture;
    const struct machine *machine = &explorer->path.machine;
    return is_impossible_with_lr(explorer, start_is_sure) ||
           (explorer->path.is_doubtful && !machine_has_lr(machine, architecture) &&
            takes_stack(explorer->code, &explorer->instruction) &&
            !value_is_based_on(machine->registers[architecture->record.pointer], architecture->sp));
}

const struct analysis_hooks riscv64_analysis = {
    .read_in_context = read_in_context,
    .size_before = size_before,
    .refine = notice_return_by_copy,
    .keeps_lr = keeps_lr,
    .is_switch = is_switch,
    .follow_cases = follow_first_case,
    .judge_tail_call = judge_tail_call,
    .find_starts = find_starts,
    .is_impossible = is_impossible,
};
