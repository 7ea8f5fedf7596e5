/* The decoders and every analysis. The first byte picks the instruction set, and the second a place in the
 * code. */
#include "fuzz/fuzz.h"

#include "base/cursor.h"
#include "unwind/analysis/forward.h"
#include "unwind/analysis/instruction_set.h"
#include "unwind/analysis/lookback.h"
#include "unwind/analysis/replay.h"
#include "unwind/analysis/roots.h"
#include "unwind/sites/signals.h"

static void analyse(struct explorer *explorer, const struct code *code, struct position at,
                    bool is_return_address)
{
    struct rule rule;
    const struct forward_query onward = {at, is_return_address, .it_state = find_it_state(code, at),
                                         .holds = CONDITION_ALWAYS};
    analyse_forward(explorer, code, &onward, &rule);
    for (int knows_start = 0; knows_start < 2; knows_start++) {
        const struct replay_query query = {at, is_return_address, .start = knows_start ? code->address : 0,
                                           .stops_when_linked = is_return_address};
        struct replayed replayed;
        replay(explorer, code, &query, &replayed);
        replayed_rule(&replayed, code, &rule);
        replayed_rule_by_pointer(&replayed, code, &rule);
        replayed_is_linked(&replayed, code);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct architecture *const architectures[] = {[ISA_X86_64] = &architecture_x86_64,
                                                               [ISA_ARM64] = &architecture_arm64,
                                                               [ISA_ARM] = &architecture_arm,
                                                               [ISA_THUMB] = &architecture_arm};
    static const unsigned alignments[] = {[ISA_X86_64] = 1, [ISA_ARM64] = 4, [ISA_ARM] = 4, [ISA_THUMB] = 2};
    struct cursor input = cursor_little_endian((struct span){data, size});
    const enum isa isa = (enum isa)(cursor_u8(&input) % 4);
    const size_t place = (size_t)cursor_u8(&input) * alignments[isa];
    const struct code code = {architectures[isa], cursor_take(&input, cursor_left(&input)),
                              .address = 0x10000};
    if (place >= code.bytes.size)
        return 0;

    const struct position at = {code.address + place, isa};
    struct explorer explorer = {0};
    analyse(&explorer, &code, at, false);
    analyse(&explorer, &code, at, true);
    explorer_deinit(&explorer);

    struct instruction call;
    find_call_before(&code, at, &call);
    plausible_readings(&code, at.address);
    is_thread_fork(&code, at);
    ends_thread(&code, at, code.address + code.bytes.size);
    find_trampoline(&code, at.address, true);
    if (code.architecture->signalling_calls)
        distance_to_own_signal(&code, at);
    return 0;
}
