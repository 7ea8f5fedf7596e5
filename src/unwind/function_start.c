#include "unwind/analysis/instruction_set.h"
#include "unwind/analysis/replay.h"
#include "unwind/sites/stubs.h"
#include "unwind/tables/tables.h"
#include "unwind/unwinder.h"

/* Without a table for each function, the nearest prologue from which the address can be reached. */
static bool find_start_in_code(const struct code *code, uint64_t address, uint64_t *start)
{
    const bool is_in_call = address % 2; /* a calling frame is blamed on the call's last byte */
    const enum isa isa = plausible_readings(code, address & ~UINT64_C(3)).likelier.isa;
    const struct replay_query query = {{address + is_in_call, isa}, .is_return_address = is_in_call};
    struct explorer explorer = {0};
    struct replayed replayed;
    replay(&explorer, code, &query, &replayed);
    explorer_deinit(&explorer);
    *start = replayed.start;
    return replayed.confidence >= CONFIDENCE_LIKELY;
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
