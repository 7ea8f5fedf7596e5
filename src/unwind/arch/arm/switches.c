/* The tables of cases that compilers put into the code, right after a switch's jump; and computed gotos. */
#include "unwind/analysis/lookback.h"
#include "unwind/arch/arm/arm.h"

enum {
    MAX_TABLE_ENTRIES = 256,
    SURE_TABLE_ENTRIES = 3, /* no compiler makes a table for fewer */
    MAX_CASE_DISTANCE = 1 << 14,
    GOTO_REACH = 24,
    MAX_POOL_WORDS = 256,
};

static void follow_case(struct explorer *explorer, size_t index, struct position at)
{
    if (index < SURE_TABLE_ENTRIES) {
        explorer_branch(explorer, at, UNPREDICATED);
    } else {
        explorer->path.at = at;
        explorer_defer_as_suspect(explorer);
    }
}

/* That of tbb or tbh has no length. It ends at the latest where one of its cases begins. */
static void follow_table(struct explorer *explorer)
{
    const uint64_t table = explorer->instruction.target;
    const size_t size = explorer->instruction.table_entry_size;
    uint64_t end = table + MAX_TABLE_ENTRIES * size, distance;
    for (uint64_t entry = table; entry < end && code_read(explorer->code, entry, size, &distance);
         entry += size) {
        const uint64_t target = table + 2 * distance;
        if (target <= entry)
            break;
        end = MIN(end, target);
        follow_case(explorer, (size_t)((entry - table) / size), (struct position){target, ISA_THUMB});
    }
}

/* A word that is the address of a case, or its distance from the table. */
static bool read_case(const struct code *code, struct position table, size_t index, struct position *at)
{
    uint64_t word;
    if (!code_read(code, table.address + 4 * index, 4, &word))
        return false;
    if ((uint32_t)(word + MAX_CASE_DISTANCE) < 2 * MAX_CASE_DISTANCE) /* no fixed address is as low */
        word = (uint32_t)(word + table.address);
    *at = position_of_pointer(code->architecture, word);
    return at->isa == table.isa && at->address % (at->isa == ISA_THUMB ? 2 : 4) == 0 &&
           at->address - table.address + MAX_CASE_DISTANCE < 2 * MAX_CASE_DISTANCE &&
           at->address - table.address > 4 * index;
}

/* False unless such words come next. */
static bool follow_word_table(struct explorer *explorer)
{
    const struct position table = {(explorer->path.at.address + 3) / 4 * 4, explorer->path.at.isa};
    struct position at;
    for (size_t i = 0; i < SURE_TABLE_ENTRIES; i++)
        if (!read_case(explorer->code, table, i, &at))
            return false;
    for (size_t i = 0; i < MAX_TABLE_ENTRIES && read_case(explorer->code, table, i, &at); i++)
        follow_case(explorer, i, at);
    return true;
}

/* A pointer to a Thumb function has its low bit set already, and a jump to one must be able to change to ARM
 * code. But gcc sets that bit in a label's address, with "orr rN, rM, #1"; and clang jumps by "mov pc, rN".
 */
bool arm_is_computed_goto(const struct code *code, struct position at, const struct instruction *jump)
{
    const unsigned number = jump_register(jump);
    uint64_t bits;
    if (at.isa != ISA_THUMB || number >= GENERAL_REGISTERS || !code_read(code, at.address, 2, &bits))
        return false;
    if ((bits & 0xff87) == 0x4687)
        return jump->flow != FLOW_RETURN;
    struct instruction before;
    for (int passed = 0; passed < GOTO_REACH && step_back(code, &at, &before) && !ends_block(&before);
         passed++)
        if (register_in(written_registers(&before), number))
            return code_read(code, at.address, 4, &bits) && (bits & 0xf0fffff0) == 0x0001f040;
    return false;
}

/* The labels are in a table far away, but one usually comes next, or after the next literal pool. */
static void follow_goto(struct explorer *explorer)
{
    struct position *at = &explorer->path.at;
    struct instruction next;
    if (code_decode(explorer->code, *at, &next) && next.is_padding)
        at->address += next.size;
    for (int passed = 0; passed < MAX_POOL_WORDS && at->address % 4 == 0 &&
                         (at->isa == ISA_THUMB ? is_loaded_by_thumb(explorer->code, at->address)
                                               : arm_is_literal(explorer->code, *at));
         passed++)
        at->address += 4;
    explorer_defer_past_goto(explorer);
}

bool arm_follow_cases(struct explorer *explorer)
{
    const struct instruction *jump = &explorer->instruction;
    const struct position from = {explorer->path.at.address - jump->size, explorer->path.at.isa};
    if (jump->table_entry_size)
        follow_table(explorer);
    else if (follow_word_table(explorer))
        return true;
    else if (jump->flow == FLOW_JUMP_INDIRECT && !follows_sum(explorer->code, from, jump))
        follow_goto(explorer);
    else
        explorer_defer(explorer); /* the cases themselves come next */
    return true;
}
