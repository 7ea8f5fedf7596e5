#include "support/unit.h"

#include "compare/changes.h"
#include "compare/statistics.h"
#include "support/random.h"

#include <math.h>

#define assert_near(value, expected, tolerance) \
    assert_float_equal((float)(value), (float)(expected), (float)(tolerance))

TEST(student_agrees_with_the_printed_tables)
{
    static const double table[][3] = {{1, 0.05, 12.706}, {2, 0.05, 4.303},   {5, 0.01, 4.032},
                                      {10, 0.05, 2.228}, {30, 0.001, 3.646}, {120, 0.02, 2.358},
                                      {1e4, 0.05, 1.960}};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        assert_near(student_limit(table[i][1], table[i][0]), table[i][2], 0.001);
        assert_near(student_tails(table[i][2], table[i][0]) / table[i][1], 1, 0.002);
    }
    assert_near(student_tails(0, 3), 1, 0);
}

/* Student's hours of sleep gained under two drugs, whose intervals every textbook has. */
TEST(intervals_are_those_of_the_paired_test_and_of_welch)
{
    static const double hours[][2] = {{0.7, 1.9}, {-1.6, 0.8}, {-0.2, 1.1}, {-1.2, 0.1}, {-0.1, -0.1},
                                      {3.4, 4.4}, {3.7, 5.5},  {0.8, 1.6},  {0.0, 4.6},  {2.0, 3.4}};
    struct moments sides[2] = {0};
    for (size_t i = 0; i < COUNT_OF(hours); i++) {
        for (int side = 0; side < 2; side++) {
            sides[side].runs++;
            sides[side].sum += 8 + hours[i][side];
            sides[side].squares += pow(8 + hours[i][side], 2);
            sides[side].sample_squares = 1e-6; /* so many samples that they add no noise */
        }
        sides[1].products += (8 + hours[i][0]) * (8 + hours[i][1]);
    }
    struct difference difference = test_difference(sides, &(struct noise){.sampling_factor = 1});
    assert_near(difference.change - difference.margin, -0.2055, 0.0001);
    assert_near(difference.change + difference.margin, 3.3655, 0.0001);
    difference = test_difference(sides, &(struct noise){.sampling_factor = 1, .is_paired = true});
    assert_near(difference.change - difference.margin, 0.7001, 0.0001);
    assert_near(difference.change + difference.margin, 2.4599, 0.0001);
}

/* Of 100 samples that fall on either side with equal chance, 40 or fewer are on one with a chance of 5.69%.
 */
TEST(two_counts_are_judged_as_by_the_exact_binomial_test)
{
    const struct moments sides[2] = {{.runs = 1, .sum = 40, .samples = 40, .sample_squares = 40},
                                     {.runs = 1, .sum = 60, .samples = 60, .sample_squares = 60}};
    assert_near(test_difference(sides, &(struct noise){.sampling_factor = 1}).p, 0.0569, 0.001);
}

enum {
    FUNCTIONS = 100,
    TRIALS = 200,
};

/* A program whose first function has a fifth of the time, and whose others have ever less. */
struct experiment {
    size_t runs; /* a side */
    double samples, growth;
    double unrest, own_unrest; /* the deviations of a run's speed, and of one function's in it */
};

struct outcome {
    int any, found, covered, blamed; /* trials */
};

static double uniform(uint64_t *state)
{
    return ((double)(random_next(state) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *state)
{
    const double radius = sqrt(-2 * log(uniform(state)));
    return radius * cos(2 * M_PI * uniform(state));
}

static uint64_t poisson(uint64_t *state, double mean)
{
    if (mean > 50)
        return (uint64_t)fmax(0, round(mean + sqrt(mean) * normal(state)));
    uint64_t count = 0;
    while ((mean += log(uniform(state))) > 0)
        count++;
    return count;
}

static void add_run(struct comparison *comparison, const struct experiment *experiment, enum side side,
                    uint64_t *state)
{
    struct run run = {side, .host = "", .depends_on_speed = true,
                      .summary.first_time = comparison->runs.count};
    const double speed = exp(experiment->unrest * normal(state));
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        const double share = i ? 0.191 / (i + 1) : 0.2 * (1 + (double)side * experiment->growth);
        const double own_speed = exp(experiment->own_unrest * normal(state));
        const uint64_t samples = poisson(state, experiment->samples * share * speed * own_speed);
        if (samples)
            array_push(&run.rows, (struct run_row){i, samples, samples});
    }
    array_push(&comparison->runs, run);
    comparison->run_counts[side]++;
}

static void judge(const struct changes *changes, const struct experiment *experiment, struct outcome *outcome)
{
    const double truth = 0.2 * experiment->samples * experiment->growth;
    bool any = changes->whole.is_significant, blames = false;
    array_for_each (row, &changes->rows) {
        any |= row_is_significant(row);
        blames |= row->function && row_is_significant(row);
        outcome->found += !row->function && row->self.is_significant;
        outcome->covered += !row->function && row->self.low <= truth && truth <= row->self.high;
    }
    outcome->any += any;
    outcome->blamed += blames;
}

static struct outcome simulate(struct experiment experiment)
{
    struct outcome outcome = {0};
    uint32_t numbers[FUNCTIONS];
    uint64_t state = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct comparison comparison = {0};
        for (uint32_t i = 0; i < FUNCTIONS; i++) {
            numbers[i] = i;
            array_push(&comparison.functions, (struct compared_function){.name = ""});
            array_push(&comparison.stacks, (struct compared_stack){.functions = &numbers[i], .count = 1});
        }
        for (size_t run = 0; run < 2 * experiment.runs; run++)
            add_run(&comparison, &experiment, run % 2 ? SIDE_AFTER : SIDE_BEFORE, &state);
        struct changes changes;
        changes_init(&changes, &comparison, DEFAULT_DRIFT);
        judge(&changes, &experiment, &outcome);
        changes_deinit(&changes);
        comparison_deinit(&comparison);
    }
    return outcome;
}

TEST(noise_alone_seldom_shows_in_any_of_a_hundred_rows)
{
    assert_in_range(simulate((struct experiment){1, 500, .unrest = 0}).any, 0, TRIALS / 20);
    assert_in_range(simulate((struct experiment){1, 20000, .unrest = 0.08}).any, 0, TRIALS / 20);
    assert_in_range(simulate((struct experiment){5, 20000, 0, 0.15, 0.1}).any, 0, TRIALS / 20);
}

TEST(a_slower_function_is_found_alone_and_its_interval_holds_the_truth)
{
    const struct experiment experiments[] = {{1, 20000, 0.25, 0, 0}, {8, 4000, 0.25, 0.1, 0.02}};
    for (size_t i = 0; i < COUNT_OF(experiments); i++) {
        const struct outcome outcome = simulate(experiments[i]);
        assert_in_range(outcome.found, TRIALS * 95 / 100, TRIALS);
        assert_in_range(outcome.blamed, 0, TRIALS / 20);
        assert_in_range(outcome.covered, TRIALS * 91 / 100, TRIALS * 99 / 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(student_agrees_with_the_printed_tables),
        cmocka_unit_test(intervals_are_those_of_the_paired_test_and_of_welch),
        cmocka_unit_test(two_counts_are_judged_as_by_the_exact_binomial_test),
        cmocka_unit_test(noise_alone_seldom_shows_in_any_of_a_hundred_rows),
        cmocka_unit_test(a_slower_function_is_found_alone_and_its_interval_holds_the_truth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
