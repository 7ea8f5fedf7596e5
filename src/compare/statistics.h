/* Whether two means of sampled weights differ. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One quantity over the runs of one side. */
struct moments {
    double runs;
    double sum, squares; /* of its weight in each run */
    double products; /* of its weights in the two runs of each pair, on the side that comes second in it */
    double samples;
    double sample_squares; /* the sum of the squares of its samples' weights */
};

/* What is assumed of the noise, besides what the moments show. */
struct noise {
    double sample_weights[2]; /* usual on each side, for one that has no sample of the quantity */
    double sampling_factor;   /* of the variance of sampling: one, or less for a share of a fixed whole */
    double least;   /* a variance that is added to that of sampling, relative to the square of the mean */
    bool is_paired; /* each run has one of the other side next to it in time */
    double unseen;  /* a standard deviation that repeats do not show, relative to the mean */
    double lasting; /* the part of the variance between single runs that stays between the means */
};

struct difference {
    double change;
    double margin; /* of its 95% interval, by sampling and by the repeats */
    double p;      /* two-sided, and with the unseen noise */
};

/* How much the difference of a typical quantity varies beyond its sampling, relative to the square of its
 * mean. Few runs tell that far better than they tell the variance of any one. */
double usual_variance(const struct moments (*quantities)[2], size_t count, bool is_paired);

struct difference test_difference(const struct moments sides[2], const struct noise *noise);

/* The chance that Student's t lies further than `t` from zero. */
double student_tails(double t, double freedom);
/* The t at which that chance is `p`. */
double student_limit(double p, double freedom);
