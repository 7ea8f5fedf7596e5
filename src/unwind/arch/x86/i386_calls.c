/* The calls of i386 after which registers or sp are not as after others. */
#include "unwind/arch/x86/x86.h"

enum {
    MAX_CALLEE_INSTRUCTIONS = 512,
};

/* "mov (%esp), %reg; ret", with which gcc's position-independent code learns its address. */
static unsigned find_pc_thunk(const struct code *code, uint64_t address)
{
    uint64_t bytes;
    return code_read(code, address, 4, &bytes) && (bytes & 0xffffc7ff) == 0xc324048b ? bytes >> 11 & 7
                                                                                     : NO_REGISTER;
}

void i386_inline_helper(const struct code *code, struct position at, struct instruction *instruction)
{
    static const uint8_t call_of_vdso[] = {0x65, 0xff, 0x15, 0x10, 0, 0, 0}; /* call *%gs:0x10 */
    const unsigned number =
        instruction->flow == FLOW_CALL ? find_pc_thunk(code, instruction->target) : NO_REGISTER;
    if (number != NO_REGISTER) {
        instruction->flow = FLOW_NEXT;
        instruction->effect_count = 1;
        instruction->effects[0] = (struct effect){OP_ADD_CONSTANT, (uint8_t)number, REGISTER_ZERO, 0,
                                                  (int64_t)(at.address + instruction->size)};
    } else if (instruction->flow == FLOW_CALL_INDIRECT &&
               span_starts_with(code_from(code, at.address),
                                (struct span){call_of_vdso, sizeof call_of_vdso})) {
        instruction->flow = FLOW_SYSTEM_CALL;
        instruction->effect_count = 0;
        instruction->clobbered = REGISTER_BIT(code->architecture->system_call_result);
    } else {
        return;
    }
    instruction->is_inlined_call = true;
}

/* By the first return that the function comes to if it takes no conditional jump. */
static int32_t count_popped_bytes(const struct code *code, struct position at)
{
    struct instruction instruction;
    for (int count = 0; count < MAX_CALLEE_INSTRUCTIONS && code_decode_alone(code, at, &instruction);
         count++) {
        if (instruction.flow == FLOW_RETURN)
            return sp_change(code, &instruction) - code->architecture->word_size;
        if (ends_block(&instruction) && instruction.flow != FLOW_JUMP)
            break;
        at.address = ends_block(&instruction) ? instruction.target : at.address + instruction.size;
    }
    return 0;
}

/* A function that returns a structure pops the address for it, and a stdcall one all its arguments. Tables do
 * not count those to its frame, so the pop is moved from its return to its call. */
void i386_follow_popped_arguments(struct explorer *explorer)
{
    const struct architecture *architecture = explorer->code->architecture;
    struct instruction *instruction = &explorer->instruction;
    if (instruction->flow == FLOW_RETURN) {
        /* The loader's lazy resolver jumps to its result so. */
        explorer->path.is_doubtful |= instruction->effects[1].constant > 2 * (int64_t)architecture->word_size;
        instruction->effects[1].constant = architecture->word_size;
    } else if (instruction->flow == FLOW_CALL) {
        instruction->popped =
            (uint16_t)count_popped_bytes(explorer->code, (struct position){instruction->target, ISA_I386});
    }
}
