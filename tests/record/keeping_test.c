/* Which snapshots the recorder keeps. */
#include "support/unit.h"

#include "record/unwinding/keeping.h"

static bool is_kept(struct unwound unwound)
{
    static const uint8_t stack[4096];
    static const struct frame frame = {.sp = 0x7000};
    const struct sample sample = {.register_abi = REGISTER_ABI_64, .user_stack = {stack, sizeof stack}};
    struct snapshot_budget budget = snapshot_budget_of(1 << 20);
    unwound.frames = &frame;
    unwound.count = 1;
    return choose_kept_snapshot(&budget, &sample, false, &unwound).stack.size;
}

TEST(a_failure_in_a_signal_trampoline_is_beyond_mending)
{
    assert_false(is_kept((struct unwound){.end = END_ROOT}));
    assert_true(is_kept((struct unwound){.end = END_BAD_MEMORY}));
    assert_false(is_kept((struct unwound){.end = END_BAD_MEMORY, .ends_at_signal = true}));
    assert_true(is_kept((struct unwound){.end = END_BAD_MEMORY, .ends_at_signal = true, .has_gap = true}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failure_in_a_signal_trampoline_is_beyond_mending)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
