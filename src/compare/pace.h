/* A machine's speed drifts, and scales all functions alike. Those that changed in step with each other tell
 * each run's pace, against which the others are measured. */
#pragma once

#include "compare/comparison.h"
#include "compare/statistics.h"

/* `self` has the moments of each function, before and after. Marks those in step. `drift` is the standard
 * deviation of the logarithm of the factor between the sides, and `own_drift` that of one function's. */
void find_functions_in_step(const struct moments (*self)[SIDE_COUNT], size_t count, double drift,
                            double own_drift, bool *is_in_step);
