/* What changed in each function of a comparison, and whether that is more than noise. */
#pragma once

#include "compare/comparison.h"

#define DEFAULT_DRIFT 0.12

/* Weights are the means of a side's runs. */
struct change {
    double weights[SIDE_COUNT];
    double low, high; /* the 95% interval of after less before */
    /* The same change as a fraction, with each run's pace taken out; only if `has_paced`. */
    double paced;
    bool has_paced;
    double p; /* corrected for the number of rows; one where nothing was tested */
    bool is_significant;
};

struct change_row {
    uint32_t function;
    struct change self, total;
};

struct changes {
    const struct comparison *comparison;
    ARRAY(struct change_row) rows; /* the largest change in self weight first */
    struct change whole;
    size_t tests;        /* that the correction counts */
    size_t turns;        /* see turns.h */
    double drift;        /* that was given, as a fraction */
    double unseen_drift; /* what turns or repeats leave of it */
    double pace;         /* the change, as a fraction, of the functions that changed in step; if `has_pace` */
    bool has_pace;
};

/* `drift` is the fraction by which the machine's speed usually differs between two runs some time apart. */
void changes_init(struct changes *changes, const struct comparison *comparison, double drift);
void changes_deinit(struct changes *changes);

static inline double change_of(const struct change *change)
{
    return change->weights[SIDE_AFTER] - change->weights[SIDE_BEFORE];
}

static inline bool row_is_significant(const struct change_row *row)
{
    return row->self.is_significant || row->total.is_significant;
}

/* Fractions: of a change's own earlier weight, and of the whole. */
struct gate {
    double growth, least_share;
};

bool gate_refuses(const struct gate *gate, const struct changes *changes, const struct change *change);
