#include "compare/statistics.h"

#include "base/array.h"

#include <math.h>

#define INTERVAL_TAILS 0.05
#define NORMAL_LIMIT 1.959964

/* A variance is never taken for less than that of sampling and what is usual between runs. That knowledge
 * counts for this many degrees of freedom: without it, two runs a side would show next to nothing. */
#define FREEDOM_OF_FLOOR 4

enum {
    MAX_FRACTION_TERMS = 400,
    BISECTIONS = 40,
    MIN_SAMPLES_FOR_USUAL = 100, /* on each side */
};

/* The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22) from the last term up.
 * It converges fast where x < (a + 1) / (a + b + 2). */
static double incomplete_beta(double x, double a, double b)
{
    double tail = 1;
    for (int term = (int)fmin(MAX_FRACTION_TERMS, 30 + 8 * sqrt(a + b)); term > 0; term--) {
        const double m = floor(term / 2.0);
        const double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        tail = 1 + numerator * x / ((a + term - 1) * (a + term)) / tail;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a / tail;
}

double student_tails(double t, double freedom)
{
    const double x = freedom / (freedom + t * t), a = freedom / 2, b = 0.5;
    if (x <= 0 || x >= 1)
        return x;
    return x < (a + 1) / (a + b + 2) ? incomplete_beta(x, a, b) : 1 - incomplete_beta(1 - x, b, a);
}

double student_limit(double p, double freedom)
{
    double low = 0, high = 1 / p; /* above that of one degree of freedom */
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        *(student_tails(middle, freedom) > p ? &low : &high) = middle;
    }
    return high;
}

static double mean_of(const struct moments *side)
{
    return side->sum / side->runs;
}

/* The variance of the difference as the repeats show it, by Welch. A side of one run borrows from the other.
 */
static double measure_variance(const struct moments sides[2], double *freedom)
{
    double parts[2] = {0}, spread = 0;
    for (int i = 0; i < 2; i++) {
        const struct moments *side = sides[i].runs > 1 ? &sides[i] : &sides[!i];
        if (side->runs > 1)
            parts[i] = fmax(0, side->squares - side->sum * mean_of(side)) / (side->runs - 1) / sides[i].runs;
        spread += sides[i].runs > 1 ? parts[i] * parts[i] / (sides[i].runs - 1) : 0;
    }
    const double variance = parts[0] + parts[1];
    *freedom = fmin(sides[0].runs, sides[1].runs) > 1 && spread > 0 ? variance * variance / spread
                                                                    : sides[0].runs + sides[1].runs - 2;
    return variance;
}

/* Neighbours in time share the state of the machine, which their difference is then free of. */
static double measure_paired_variance(const struct moments sides[2], double *freedom)
{
    const double squares = sides[0].squares + sides[1].squares - 2 * (sides[0].products + sides[1].products);
    const double pairs = sides[0].runs;
    *freedom = pairs - 1;
    return fmax(0, squares - pow(sides[1].sum - sides[0].sum, 2) / pairs) / *freedom / pairs;
}

/* The variance between single runs that sampling does not explain, summed over the sides. */
static double measure_unrest(const struct moments sides[2])
{
    double sum = 0;
    for (const struct moments *side = sides; side < sides + 2; side++)
        if (side->runs > 1)
            sum += (side->squares - side->sum * mean_of(side)) / (side->runs - 1) -
                   side->sample_squares / side->runs;
    return fmax(0, sum);
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double usual_variance(const struct moments (*quantities)[2], size_t count, bool is_paired)
{
    ARRAY(double) excesses = {0};
    for (size_t i = 0; i < count; i++) {
        const struct moments *sides = quantities[i];
        if (fmin(sides[0].samples, sides[1].samples) < MIN_SAMPLES_FOR_USUAL ||
            sides[0].sum * sides[1].sum <= 0)
            continue;
        double freedom;
        double excess =
            is_paired ? measure_paired_variance(sides, &freedom) : measure_variance(sides, &freedom);
        for (const struct moments *side = sides; side < sides + 2; side++)
            excess -= side->sample_squares / pow(side->runs, 2);
        array_push(&excesses, excess / pow((mean_of(&sides[0]) + mean_of(&sides[1])) / 2, 2));
    }
    array_sort(&excesses, compare_doubles);
    const double median = excesses.count ? excesses.items[(excesses.count - 1) / 2] : 0;
    array_deinit(&excesses);
    return fmax(0, median);
}

struct difference test_difference(const struct moments sides[2], const struct noise *noise)
{
    /* Samples are taken to fall as by Poisson, each adding a step to its side's mean. */
    double means[2], steps[2];
    for (int i = 0; i < 2; i++) {
        means[i] = mean_of(&sides[i]);
        steps[i] = (sides[i].sum > 0 ? sides[i].sample_squares / sides[i].sum : noise->sample_weights[i]) /
                   sides[i].runs;
    }
    struct difference difference = {.change = means[1] - means[0], .p = 1};
    const double step = steps[0] + steps[1];
    if (step <= 0)
        return difference;
    /* If nothing changed, the side with the finer steps knows the mean better. */
    const double mean = fmax((means[0] + means[1]) / 2, (means[0] * steps[1] + means[1] * steps[0]) / step);
    const double sampling = mean * step * noise->sampling_factor + noise->least * mean * mean;
    double freedom;
    const double measured =
        noise->is_paired ? measure_paired_variance(sides, &freedom) : measure_variance(sides, &freedom);
    difference.margin = NORMAL_LIMIT * sqrt(sampling);
    if (measured > 0)
        difference.margin = fmax(difference.margin, student_limit(INTERVAL_TAILS, freedom) * sqrt(measured));

    /* Speed is a factor, so it acts on the geometric mean. */
    const double unseen =
        pow(noise->unseen, 2) * means[0] * means[1] + noise->lasting * measure_unrest(sides);
    const double excess = fabs(difference.change) - step / 2; /* as counts are whole */
    if (excess <= 0 || sampling + unseen <= 0)
        return difference;
    difference.p = erfc(excess / sqrt(2 * (sampling + unseen)));
    if (measured > 0) {
        /* Satterthwaite: the unseen part is given, not estimated. */
        const double whole = measured + unseen;
        const double pooled_freedom = fmin(1e4, (freedom + FREEDOM_OF_FLOOR) * pow(whole / measured, 2));
        difference.p = fmax(difference.p, student_tails(excess / sqrt(whole), pooled_freedom));
    }
    return difference;
}
