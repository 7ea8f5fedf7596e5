/* Reading x86 code, which cannot be read backwards and has no instruction that marks a prologue. */
#include "base/cursor.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/arch/x86/thunks.h"
#include "unwind/arch/x86/x86.h"
#include "unwind/sites/stubs.h"

enum {
    ADD_OPCODE = 0x03,
    SWEEP_SIZE = 1024,
    SWEEP_RUN_UP = 96, /* decoding falls into step within a few instructions */
};

/* On i386 the offset of the case is often added straight from its table. */
static bool adds_table_entry(const struct code *code, struct position at, const struct instruction *jump)
{
    static const uint8_t sizes[] = {3, 7}; /* with an index, and with a displacement too */
    uint64_t opcode;
    struct instruction before;
    for (size_t i = 0; code->architecture->word_size == 4 && i < COUNT_OF(sizes); i++)
        if (decode_ending_at(code, at, sizes[i], &before) &&
            code_read(code, at.address - sizes[i], 1, &opcode) && opcode == ADD_OPCODE &&
            register_in(before.clobbered, jump_register(jump)))
            return true;
    return false;
}

static bool is_switch(const struct code *code, struct position at, const struct instruction *jump)
{
    struct instruction before;
    const unsigned add_size = code->architecture->word_size == 8 ? 3 : 2;
    return (decode_ending_at(code, at, add_size, &before) && is_jump_to_sum(code, jump, &before)) ||
           adds_table_entry(code, at, jump);
}

static enum confidence judge_tail_call(const struct explorer *explorer, bool has_released)
{
    if (is_switch(explorer->code, explorer->path.at, &explorer->instruction))
        return CONFIDENCE_NONE;
    /* A function also releases the arguments of its calls. */
    return has_released ? CONFIDENCE_LIKELY : CONFIDENCE_GUESS;
}

/* gcc saves sp in a frame that it realigns. */
static bool may_load_sp(const struct architecture *architecture, const struct path *path,
                        const struct machine *returned)
{
    (void)path;
    return register_in(architecture->frame_pointers, returned->registers[architecture->sp].base);
}

/* Notes each instruction that nothing runs into, and each prologue that follows a call. */
static void sweep(struct start_finder *finder)
{
    const struct code *code = finder->code;
    const uint64_t end = finder->at.address, begin = end - MIN(end - finder->limit, SWEEP_SIZE);
    struct position at = {begin - MIN(begin - code->address, SWEEP_RUN_UP), finder->at.isa};
    bool after_block = true, after_call = false;
    while (at.address < end) {
        struct instruction instruction;
        uint64_t byte;
        /* Linkers fill the room between objects with zeroes. */
        const bool is_filler = (after_block || after_call) && code_read(code, at.address, 1, &byte) && !byte;
        if (is_filler || !code_decode(code, at, &instruction)) {
            at.address++;
            after_block = true;
            continue;
        }
        if (instruction.is_padding) {
            after_block |= after_call;
        } else {
            if (at.address >= begin && instruction.flow != FLOW_TRAP &&
                (after_block ||
                 (after_call && (instruction.is_landing || sp_change(code, &instruction) < 0))))
                array_push(&finder->found, at.address);
            after_block = ends_block(&instruction);
            after_call = is_call(&instruction);
        }
        at.address += instruction.size;
    }
    finder->at.address = begin;
}

static void find_starts(struct start_finder *finder, bool may_be_in_prologue)
{
    finder->at.address += may_be_in_prologue;
    while (!finder->found.count && finder->at.address > finder->limit)
        sweep(finder);
}

/* C compilers skip the alignment of sp only for callees that they know. A record is evidence enough. */
static bool is_misaligned_call(const struct explorer *explorer)
{
    const struct architecture *architecture = explorer->code->architecture;
    const struct machine *machine = &explorer->path.machine;
    const struct value sp = machine->registers[architecture->sp];
    return is_call(&explorer->instruction) && !machine_is_linked(machine, explorer->code) &&
           value_is_based_on(sp, architecture->sp) &&
           ((int64_t)sp.offset - architecture->word_size) % architecture->call_alignment;
}

static bool is_in_a_body(const struct explorer *explorer)
{
    return uses_callers_pointer(&explorer->path.machine, explorer->code->architecture,
                                &explorer->instruction);
}

static bool is_impossible(const struct explorer *explorer, bool start_is_sure)
{
    return !start_is_sure && (is_in_a_body(explorer) || is_misaligned_call(explorer));
}

const struct analysis_hooks x86_64_analysis = {
    .refine = x86_collapse_thunk,
    .is_switch = is_switch,
    .judge_tail_call = judge_tail_call,
    .may_load_sp = may_load_sp,
    .find_starts = find_starts,
    .is_impossible = is_impossible,
};

/* On i386, the arguments of a direct call are often not padded, unless it goes through the PLT. */
static bool is_impossible_on_i386(const struct explorer *explorer, bool start_is_sure)
{
    const struct instruction *instruction = &explorer->instruction;
    return !start_is_sure && (is_in_a_body(explorer) || (is_misaligned_call(explorer) &&
                                                         (instruction->flow != FLOW_CALL ||
                                                          is_in_stubs(explorer->code, instruction->target))));
}

/* glibc's string functions dispatch so, and their CFI is often wrong:
 *
 *     call __x86.get_pc_thunk.bx; add $table - ., %ebx; add (%ebx,%ecx,4), %ebx; jmp *%ebx
 */
static bool follow_first_case(struct explorer *explorer)
{
    enum {
        ADD_CONSTANT_SIZE = 6,
        ADD_ENTRY_SIZE = 3
    };
    const struct code *code = explorer->code;
    const struct position entry_added = {
        explorer->path.at.address - explorer->instruction.size - ADD_ENTRY_SIZE, ISA_I386};
    const struct position pc_read = {entry_added.address - ADD_CONSTANT_SIZE, ISA_I386};
    struct instruction call, add;
    if (!code->image || !find_call_before(code, pc_read, &call) || !call.is_inlined_call ||
        !decode_ending_at(code, entry_added, ADD_CONSTANT_SIZE, &add) || add.effect_count != 1 ||
        add.effects[0].operation != OP_ADD_CONSTANT ||
        add.effects[0].value != jump_register(&explorer->instruction))
        return false;
    const uint32_t table = (uint32_t)(pc_read.address + (uint64_t)add.effects[0].constant);
    struct cursor entries = cursor_little_endian(elf_bytes_at(code->image, table));
    const uint32_t first = table + cursor_u32(&entries);
    if (!entries.failed)
        explorer_branch(explorer, (struct position){first, ISA_I386}, UNPREDICATED);
    return !entries.failed;
}

static void refine_i386(struct explorer *explorer)
{
    x86_collapse_thunk(explorer);
    i386_follow_popped_arguments(explorer);
}

const struct analysis_hooks i386_analysis = {
    .read_in_context = i386_inline_helper,
    .refine = refine_i386,
    .is_switch = is_switch,
    .follow_cases = follow_first_case,
    .judge_tail_call = judge_tail_call,
    .may_load_sp = may_load_sp,
    .find_starts = find_starts,
    .is_impossible = is_impossible_on_i386,
    .pushes_arguments = true,
};
