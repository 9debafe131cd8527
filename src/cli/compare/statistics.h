/*
 * Intervals from ranks, which hold whatever the shape of the noise. Values are finite and not
 * negative. `risk` is the chance that an interval misses the truth.
 */
#pragma once

#include "base/error.h"

struct sample {
    const double *values;
    size_t count;
};

struct interval {
    double estimate;
    double low;
    double high;
    bool known; /* false if there are too few values for bounds at this risk */
};

MUST_USE struct pevkit_error *median_interval(struct sample sample, double risk,
                                              struct interval *median);

/*
 * The typical ratio of `changed` to `reference`, whose values of equal index were measured
 * together, in random order: Hodges and Lehmann's estimate, with Wilcoxon's signed-rank bounds.
 */
MUST_USE struct pevkit_error *paired_ratio(struct sample reference, struct sample changed,
                                           double risk, struct interval *ratio);

/* The same for unrelated samples, with Mann and Whitney's bounds. */
MUST_USE struct pevkit_error *unpaired_ratio(struct sample reference, struct sample changed,
                                             double risk, struct interval *ratio);

/* The fewest pairs that give bounds at this risk. */
size_t fewest_pairs(double risk);
