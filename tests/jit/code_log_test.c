#include "support/unit.h"

#include "jit/code_log.h"
#include "support/random.h"

enum {
    BASE = 0x7000,
    SPAN = 1 << 16,
    TIMES = 200,
};

static bool covers(const struct code_version *version, uint64_t address)
{
    return address >= version->address && address < version->address + version->size;
}

static bool is_contested_by_scanning(const struct code_log *log, uint64_t address, const char *name)
{
    array_for_each (version, &log->versions)
        if (covers(version, address) && strcmp(version->name, name) != 0)
            return true;
    return false;
}

static const struct code_version *find_by_scanning(const struct code_log *log, const struct code_query *query)
{
    const struct code_version *before = NULL, *after = NULL;
    const uint64_t time = query->time;
    array_for_each (version, &log->versions) {
        const bool is_inherited =
            version->writer == log->versions.items[0].writer && version->since <= query->forked_at;
        if (!covers(version, query->address) ||
            (query->is_private && version->writer != query->pid && !is_inherited))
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
    for (size_t count = 1, round = 0; count <= 1100; count += count / 2 + 1, round++) {
        struct code_log log = {0};
        for (size_t i = 0; i < count; i++) {
            const struct code_version version = {
                .address = BASE + random_below(&seed, SPAN),
                .size = 1 + random_below(&seed, (size_t)1 << random_below(&seed, 14)),
                .since = random_below(&seed, TIMES),
                .name = random_below(&seed, 16) ? "usual" : "rare",
                .writer = (int32_t)random_below(&seed, 1 + round % 3),
            };
            assert_true(code_log_add(&log, &version));
        }
        code_log_index(&log);
        for (int i = 0; i < 2000; i++) {
            const struct code_version *near = &log.versions.items[random_below(&seed, count)];
            const struct code_query query = {
                .address = near->address - 1 + random_below(&seed, near->size + 2),
                .time = random_below(&seed, TIMES),
                .is_private = i % 2,
                .pid = (int32_t)random_below(&seed, 4),
                .forked_at = random_below(&seed, TIMES),
            };
            assert_ptr_equal(code_log_find(&log, &query), find_by_scanning(&log, &query));
            assert_int_equal(code_log_is_contested(&log, query.address, near),
                             is_contested_by_scanning(&log, query.address, near->name));
        }
        array_for_each (version, &log.versions) {
            assert_ptr_equal(code_log_at_position(&log, version->position + version->size - 1), version);
            assert_null(code_log_at_position(&log, version->position + version->size));
        }
        code_log_deinit(&log);
    }
}

/* Were look-ups linear, this would take 10^12 steps, and outlast the test's time limit. */
TEST(a_neighbour_that_is_compiled_again_and_again_is_no_burden)
{
    enum {
        COUNT = 100000,
        LOOK_UPS = 5000000,
    };
    struct code_log log = {0};
    code_log_add(&log, &(struct code_version){.address = BASE, .size = 0x200, .name = "hot"});
    for (int32_t i = 1; i <= COUNT; i++) {
        struct code_version version = {.address = BASE + 0x200, .size = 0x180, .name = "beside", .writer = i};
        code_log_add(&log, &version);
        version.address = BASE; /* in the memory of a child of its own */
        code_log_add(&log, &version);
    }
    code_log_index(&log);
    const struct code_query query = {.address = BASE + 0x40, .is_private = true, .forked_at = UINT64_MAX};
    for (int i = 0; i < LOOK_UPS; i++)
        assert_ptr_equal(code_log_find(&log, &query), &log.versions.items[0]);
    code_log_deinit(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_agrees_with_a_scan_however_functions_overlap),
        cmocka_unit_test(a_neighbour_that_is_compiled_again_and_again_is_no_burden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
