/* The tables of cases that compilers put into the code, right after a switch's jump. */
#include "unwind/arch/arm/arm.h"

enum {
    MAX_TABLE_ENTRIES = 256,
    SURE_TABLE_ENTRIES = 3, /* no compiler makes a table for fewer */
    MAX_CASE_DISTANCE = 1 << 14,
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
        follow_case(explorer, (entry - table) / size, (struct position){target, ISA_THUMB});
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

bool arm_follow_cases(struct explorer *explorer)
{
    if (explorer->instruction.table_entry_size)
        follow_table(explorer);
    else if (!follow_word_table(explorer))
        explorer_defer(explorer); /* the cases themselves come next */
    return true;
}
