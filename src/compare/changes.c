#include "compare/changes.h"

#include "compare/pace.h"
#include "compare/turns.h"

#include <math.h>

/* The chance that noise alone makes any row significant, and the whole. */
#define ROWS_LEVEL 0.02
#define WHOLE_LEVEL 0.01

/* A drift in speed does not touch all code alike. This part of it is left when the pace is taken out. */
#define OWN_DRIFT_SHARE 0.2
/* Runs in a row share the state of the machine, so this part of their variance does not average out. */
#define LASTING_SHARE 0.25

enum {
    MIN_SAMPLES_TO_TEST = 10,  /* fewer cannot be significant, and would only make the correction harsher */
    MIN_SAMPLES_FOR_PACE = 20, /* in each run */
};

/* The moments of each function's self and total weight. */
struct sums {
    struct moments (*self)[SIDE_COUNT], (*total)[SIDE_COUNT];
    struct moments whole[SIDE_COUNT];
    double usual_variance;
};

/* A quantity in one run. */
struct amount {
    double weight, samples, sample_squares;
};

static void add_row(struct amount *amount, const struct run_row *row, double scale)
{
    const double weight = (double)row->weight * scale;
    amount->weight += weight;
    amount->samples += (double)row->samples;
    amount->sample_squares += weight * weight / (double)row->samples;
}

/* `partner` is the weight in the run before, if that began a pair. */
static void add_run(struct moments *moments, const struct amount *amount, double partner)
{
    moments->runs++;
    moments->products += amount->weight * partner;
    moments->sum += amount->weight;
    moments->squares += amount->weight * amount->weight;
    moments->samples += amount->samples;
    moments->sample_squares += amount->sample_squares;
}

/* `scales` has a factor for each run. */
static struct sums sum_up(const struct comparison *comparison, const struct turns *turns,
                          const double *scales)
{
    const size_t count = comparison->functions.count;
    struct sums sums = {.self = allocate(count, sizeof *sums.self),
                        .total = allocate(count, sizeof *sums.total)};
    struct in_run {
        struct amount self, total;
        double partners[2];
        const struct run_row *last_row; /* so that recursion counts once */
    } *functions = allocate(count, sizeof *functions);
    struct amount whole = {0};
    for (size_t turn = 0; turn < comparison->runs.count; turn++) {
        const struct run *run = turns->runs[turn];
        const double scale = scales[run - comparison->runs.items], ends_pair = (double)(turn % 2);
        const double whole_partner = ends_pair * whole.weight;
        whole = (struct amount){0};
        for (struct in_run *function = functions; function < functions + count; function++)
            *function = (struct in_run){
                .partners = {ends_pair * function->self.weight, ends_pair * function->total.weight}};
        array_for_each (row, &run->rows) {
            const struct compared_stack *stack = &comparison->stacks.items[row->stack];
            add_row(&whole, row, scale);
            add_row(&functions[stack->functions[stack->count - 1]].self, row, scale);
            for (size_t i = 0; i < stack->count; i++) {
                struct in_run *function = &functions[stack->functions[i]];
                if (function->last_row != row)
                    add_row(&function->total, row, scale);
                function->last_row = row;
            }
        }
        add_run(&sums.whole[run->side], &whole, whole_partner);
        for (size_t i = 0; i < count; i++) {
            add_run(&sums.self[i][run->side], &functions[i].self, functions[i].partners[0]);
            add_run(&sums.total[i][run->side], &functions[i].total, functions[i].partners[1]);
        }
    }
    free(functions);
    sums.usual_variance =
        usual_variance((const struct moments(*)[SIDE_COUNT])sums.self, count, turns->is_paired);
    return sums;
}

static void sums_deinit(struct sums *sums)
{
    free(sums->self);
    free(sums->total);
}

struct judge {
    struct changes *changes;
    struct turns turns;
    struct sums plain, paced;
    double pace_variance; /* relative */
    double drift;         /* that the turns leave */
};

/* Sets `scales` so that the functions in step weigh the same in each run. False if they have too few samples.
 */
static bool take_out_pace(struct judge *judge, double *scales)
{
    const struct comparison *comparison = judge->changes->comparison;
    bool *is_in_step = allocate(comparison->functions.count, sizeof *is_in_step);
    find_functions_in_step((const struct moments(*)[SIDE_COUNT])judge->plain.self,
                           comparison->functions.count, judge->changes->drift, OWN_DRIFT_SHARE * judge->drift,
                           is_in_step);
    struct moments pace[SIDE_COUNT] = {0};
    bool has_enough = true;
    array_for_each (run, &comparison->runs) {
        struct amount amount = {0};
        array_for_each (row, &run->rows) {
            const struct compared_stack *stack = &comparison->stacks.items[row->stack];
            if (is_in_step[stack->functions[stack->count - 1]])
                add_row(&amount, row, 1);
        }
        has_enough &= amount.samples >= MIN_SAMPLES_FOR_PACE && amount.weight > 0;
        scales[run - comparison->runs.items] = amount.weight;
        add_run(&pace[run->side], &amount, 0);
    }
    free(is_in_step);
    if (!has_enough)
        return false;
    const double before = pace[SIDE_BEFORE].sum / pace[SIDE_BEFORE].runs;
    for (size_t i = 0; i < comparison->runs.count; i++)
        scales[i] = before / scales[i];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        judge->pace_variance += pace[side].sample_squares / pow(pace[side].sum, 2);
    judge->changes->pace = pace[SIDE_AFTER].sum / pace[SIDE_AFTER].runs / before - 1;
    return true;
}

static struct noise sampling_noise(const struct judge *judge, const struct sums *sums)
{
    struct noise noise = {.sampling_factor = 1,
                          .least = sums->usual_variance,
                          .is_paired = judge->turns.is_paired,
                          .lasting = judge->turns.count == 1 ? LASTING_SHARE : 0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        noise.sample_weights[side] = sums->whole[side].sum / sums->whole[side].samples;
    return noise;
}

/* `paced` may be null. The result's `p` is not yet corrected for the rows. */
static struct change measure(const struct judge *judge, const struct moments *plain,
                             const struct moments *paced)
{
    const struct comparison *comparison = judge->changes->comparison;
    struct change change = {.weights = {plain[0].sum / plain[0].runs, plain[1].sum / plain[1].runs}};
    struct noise noise = sampling_noise(judge, &judge->plain);
    noise.unseen = judge->changes->unseen_drift;
    if (comparison->is_normalized) {
        const double whole = comparison->weights[SIDE_BEFORE];
        noise.sampling_factor =
            whole > 0 ? fmax(0, 1 - (change.weights[0] + change.weights[1]) / 2 / whole) : 0;
        noise.least *= pow(noise.sampling_factor, 2);
        noise.unseen = OWN_DRIFT_SHARE * judge->drift * noise.sampling_factor;
    }
    const struct difference absolute = test_difference(plain, &noise);
    change.low = absolute.change - absolute.margin;
    change.high = absolute.change + absolute.margin;
    change.p = absolute.p;
    if (!paced)
        return change;

    noise = sampling_noise(judge, &judge->paced);
    noise.least += judge->pace_variance;
    noise.unseen = OWN_DRIFT_SHARE * judge->drift;
    const struct difference relative = test_difference(paced, &noise);
    change.has_paced = paced[SIDE_BEFORE].sum > 0;
    change.paced =
        change.has_paced ? relative.change / (paced[SIDE_BEFORE].sum / paced[SIDE_BEFORE].runs) : 0;
    /* What has not grown is not said to have, however much faster the others became. */
    change.p = 2 * fmin(absolute.p, relative.change * absolute.change > 0 ? relative.p : 1);
    return change;
}

static double samples_in(const struct moments *sides)
{
    return sides[SIDE_BEFORE].samples + sides[SIDE_AFTER].samples;
}

static void add_function(struct judge *judge, uint32_t function)
{
    struct changes *changes = judge->changes;
    const struct moments *self = judge->plain.self[function], *total = judge->plain.total[function];
    if (samples_in(total) <= 0)
        return;
    struct change_row row = {
        function,
        measure(judge, self, changes->has_pace ? judge->paced.self[function] : NULL),
        measure(judge, total, changes->has_pace ? judge->paced.total[function] : NULL),
    };
    const bool calls = samples_in(total) > samples_in(self);
    const bool tests_self = samples_in(self) >= MIN_SAMPLES_TO_TEST;
    /* A caller that only one side has was renamed, or inlined, or left by a tail call: what it calls tells.
     */
    const bool tests_total = calls && samples_in(total) >= MIN_SAMPLES_TO_TEST &&
                             changes->comparison->has_like_stacks && total[SIDE_BEFORE].samples > 0 &&
                             total[SIDE_AFTER].samples > 0;
    row.self.p = tests_self ? row.self.p : 1;
    row.total.p = tests_total ? row.total.p : calls ? 1 : row.self.p;
    changes->tests += (size_t)tests_self + tests_total;
    array_push(&changes->rows, row);
}

static void conclude(struct change *change, size_t tests, double level)
{
    change->p = fmin(1, change->p * (double)MAX(tests, 1));
    change->is_significant = change->p < level;
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct change_row *first = a, *second = b;
    const struct compared_function *functions = context;
    int order = COMPARE(fabs(change_of(&second->self)), fabs(change_of(&first->self)));
    order = order ? order : COMPARE(fabs(change_of(&second->total)), fabs(change_of(&first->total)));
    order = order ? order : strcmp(functions[first->function].name, functions[second->function].name);
    return order ? order : COMPARE(first->function, second->function);
}

void changes_init(struct changes *changes, const struct comparison *comparison, double drift)
{
    *changes = (struct changes){.comparison = comparison};
    double *scales = allocate(comparison->runs.count, sizeof *scales);
    array_for_each (run, &comparison->runs) {
        scales[run - comparison->runs.items] = comparison_scale(comparison, run);
        changes->drift = run->depends_on_speed ? drift : changes->drift;
    }
    struct judge judge = {.changes = changes};
    turns_init(&judge.turns, comparison);
    changes->turns = judge.turns.count;
    judge.drift = changes->drift / (double)changes->turns;
    /* Without turns, the drift is a guess that counts as one run, and gives way to what repeats show. */
    const size_t repeats = MIN(comparison->run_counts[SIDE_BEFORE], comparison->run_counts[SIDE_AFTER]);
    changes->unseen_drift = judge.drift / (changes->turns == 1 ? sqrt((double)repeats) : 1);
    judge.plain = sum_up(comparison, &judge.turns, scales);
    changes->has_pace = !comparison->is_normalized && take_out_pace(&judge, scales);
    if (changes->has_pace)
        judge.paced = sum_up(comparison, &judge.turns, scales);
    free(scales);

    for (uint32_t function = 0; function < comparison->functions.count; function++)
        add_function(&judge, function);
    array_for_each (row, &changes->rows) {
        conclude(&row->self, changes->tests, ROWS_LEVEL);
        conclude(&row->total, changes->tests, ROWS_LEVEL);
    }
    array_sort_with(&changes->rows, compare_rows, comparison->functions.items);
    changes->whole = measure(&judge, judge.plain.whole, changes->has_pace ? judge.paced.whole : NULL);
    conclude(&changes->whole, 1, WHOLE_LEVEL);
    turns_deinit(&judge.turns);
    sums_deinit(&judge.plain);
    sums_deinit(&judge.paced);
}

void changes_deinit(struct changes *changes)
{
    array_deinit(&changes->rows);
}

bool gate_refuses(const struct gate *gate, const struct changes *changes, const struct change *change)
{
    return change->is_significant && change_of(change) > gate->growth * change->weights[SIDE_BEFORE] &&
           change->weights[SIDE_AFTER] >= gate->least_share * changes->comparison->weights[SIDE_AFTER];
}
