#include "support/unit.h"

#include "base/intern.h"
#include "base/range_cache.h"
#include "base/sorted.h"
#include "base/table.h"
#include "support/random.h"

TEST(table_agrees_with_an_array)
{
    uint64_t seed = 1, expected[300] = {0};
    struct table table = {0};
    for (int step = 0; step < 20000; step++) {
        const size_t key = random_below(&seed, COUNT_OF(expected));
        expected[key] = random_below(&seed, 3);
        if (expected[key])
            table_put(&table, key, expected[key]);
        else
            table_remove(&table, key);
        const size_t probe = random_below(&seed, COUNT_OF(expected));
        assert_int_equal(table_get(&table, probe), expected[probe]);
    }
    table_deinit(&table);
}

TEST(interner_numbers_keys_in_order)
{
    struct interner interner = {0};
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t key = 0; key < 5000; key++)
            assert_int_equal(intern(&interner, &key, sizeof key), key);
    uint32_t id;
    assert_false(interner_find(&interner, "", 0, &id));
    const char *empty = intern_string(&interner, "");
    assert_ptr_equal(empty, interned_string(&interner, 5000));
    interner_deinit(&interner);
}

TEST(sorting_is_stable_and_searchable)
{
    struct {
        uint64_t key, order;
    } items[1000];
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        items[i].key = random_next(&seed) & UINT64_C(0x8100000300000103);
        items[i].order = i;
    }
    sort_by_key(items, COUNT_OF(items), sizeof *items);
    for (size_t i = 1; i < COUNT_OF(items); i++) {
        if (items[i - 1].key == items[i].key) {
            assert_true(items[i - 1].order < items[i].order);
        } else {
            assert_true(items[i - 1].key < items[i].key);
            assert_int_equal(count_up_to_key(items, COUNT_OF(items), sizeof *items, items[i - 1].key), i);
        }
    }
}

/* Ranges of all sizes, in several spaces, and so far apart that they share slots. */
TEST(range_cache_gives_only_true_answers_and_most_of_them)
{
    static const uint64_t bases[] = {0, 1 << 23, UINT64_C(1) << 54, UINT64_MAX - (1 << 20)};
    struct range ranges[200];
    uint64_t seed = 3, end = 0;
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        ranges[i].start = end + random_below(&seed, 3);
        end = ranges[i].end = ranges[i].start + 1 + random_below(&seed, (size_t)8 << i % 10);
    }
    static const char answers[3][COUNT_OF(bases)][COUNT_OF(ranges)];
    struct range_cache cache = {0};
    size_t hits = 0;
    for (size_t step = 0; step < 80000; step++) {
        const bool is_mixed = step >= 40000;
        const uint32_t space = is_mixed ? (uint32_t)random_below(&seed, 3) : 0;
        const size_t base = is_mixed ? random_below(&seed, COUNT_OF(bases)) : 0;
        const uint64_t at = random_below(&seed, end);
        size_t i = 0;
        while (ranges[i].end <= at)
            i++;
        const void *found = range_cache_find(&cache, space << 15, bases[base] + at);
        if (found)
            assert_ptr_equal(found, range_holds(ranges[i], at) ? &answers[space][base][i] : NULL);
        else
            range_cache_add(&cache, space << 15, bases[base] + at,
                            range_moved(ranges[i], at, bases[base] + at), &answers[space][base][i]);
        hits += found && !is_mixed;
    }
    assert_true(hits > 30000);
    range_cache_deinit(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_agrees_with_an_array),
        cmocka_unit_test(interner_numbers_keys_in_order),
        cmocka_unit_test(sorting_is_stable_and_searchable),
        cmocka_unit_test(range_cache_gives_only_true_answers_and_most_of_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
