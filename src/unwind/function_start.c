#include "unwind/analysis/instruction_set.h"
#include "unwind/analysis/replay.h"
#include "unwind/sites/stubs.h"
#include "unwind/tables/tables.h"
#include "unwind/unwinder.h"

/* Without a table for each function, the nearest prologue from which the address can be reached. */
static bool find_start_in_code(const struct code *code, uint64_t address, uint64_t *start)
{
    const uint64_t aligned = address & ~(uint64_t)(code->architecture->has_thumb ? 1 : 0);
    struct position positions[2];
    plausible_positions(code, aligned & ~UINT64_C(3), positions);
    struct explorer explorer = {0};
    struct replayed replayed;
    /* The blamed byte of a call is its last. */
    const bool is_in_call = has_link_register(code->architecture) && address % 2;
    const struct replay_query query = {
        {address + is_in_call, address % 4 == 2 ? ISA_THUMB : positions[0].isa},
        .is_return_address = is_in_call};
    replay(&explorer, code, &query, &replayed);
    explorer_deinit(&explorer);
    *start = replayed.start;
    return replayed.confidence == CONFIDENCE_LIKELY;
}

bool unwind_function_start(struct binary *binary, uint64_t offset, uint64_t *start)
{
    uint64_t address, first;
    if ((binary->recorded.kind != BINARY_FILE && binary->recorded.kind != BINARY_VDSO) ||
        !binary_offset_to_address(binary, offset, &address))
        return false;
    struct table_entry entry;
    struct code code;
    const bool has_code = code_init(&code, binary, address);
    if (has_code && is_in_stubs(&code, address))
        return false;
    if (tables_find(binary, address, &entry, NULL))
        first = entry.start;
    else if (!has_code || !code.architecture->has_thumb || !find_start_in_code(&code, address, &first))
        return false;
    *start = offset - (address - first);
    return true;
}
