#include "support/unit.h"

#include "jit/code_log.h"
#include "support/random.h"

enum {
    BASE = 0x7000,
    SPAN = 1 << 16,
    TIMES = 200,
};

static const struct code_version *find_by_scanning(const struct code_log *log, uint64_t address,
                                                   uint64_t time)
{
    const struct code_version *before = NULL, *after = NULL;
    for (size_t i = 0; i < log->versions.count; i++) {
        const struct code_version *version = &log->versions.items[i];
        if (address < version->address || address >= version->address + version->size)
            continue;
        if (version->since <= time && (!before || version->since >= before->since))
            before = version;
        if (version->since > time && (!after || version->since < after->since))
            after = version;
    }
    return before ? before : after;
}

TEST(the_index_agrees_with_a_scan_however_functions_overlap)
{
    uint64_t seed = 1;
    for (size_t count = 1; count <= 1000; count *= 10) {
        struct code_log log = {0};
        for (size_t i = 0; i < count; i++) {
            const struct code_version version = {
                .address = BASE + random_below(&seed, SPAN),
                .size = 1 + random_below(&seed, (size_t)1 << random_below(&seed, 14)),
                .since = random_below(&seed, TIMES),
            };
            assert_true(code_log_add(&log, &version));
        }
        code_log_index(&log);
        for (int i = 0; i < 5000; i++) {
            const uint64_t address = BASE + random_below(&seed, SPAN), time = random_below(&seed, TIMES);
            assert_ptr_equal(code_log_find(&log, &(struct code_query){.address = address, .time = time}),
                             find_by_scanning(&log, address, time));
        }
        array_for_each (version, &log.versions) {
            assert_ptr_equal(code_log_at_position(&log, version->position + version->size - 1), version);
            assert_null(code_log_at_position(&log, version->position + version->size));
        }
        code_log_deinit(&log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_agrees_with_a_scan_however_functions_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
