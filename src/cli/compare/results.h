/* What the runs have measured, now or in a baseline: a series for each command and metric. */
#pragma once

#include "base/string_table.h"

enum {
    MOST_RUNS = 100000,
    MOST_COMMANDS = 1000,
    MOST_METRICS = 10000
};

#define WALL_TIME "wall-time"
#define CPU_TIME "cpu-time"
#define PEAK_MEMORY "peak-memory"
#define REGION_PREFIX "region:"
#define UNIT_NS "ns"
#define UNIT_BYTES "bytes"

struct series {
    VECTOR(double) values; /* by round; NAN where it was not counted */
    bool is_bound;         /* some values are only upper bounds */
    bool is_user_only;     /* the kernel's share is left out */
};

struct contender {
    const char *text;
    bool in_shell;
    size_t runs;
    size_t failures;
    VECTOR(struct series) series; /* by metric; it may lack the last ones */
};

/* All zeros is empty. */
struct results {
    struct string_table metrics;
    VECTOR(const char *) units; /* by metric */
    VECTOR(struct contender) contenders;
    struct string_table texts;
};

void results_deinit(struct results *results);
DEFINE_AUTO_VALUE(results)

MUST_USE struct pevkit_error *results_add_contender(struct results *results, const char *text);

/* Finds or makes a contender's series. */
MUST_USE struct pevkit_error *results_series(struct results *results, struct contender *contender,
                                             const char *metric, const char *unit,
                                             struct series **series);

/* Adds to the metric's value in the contender's current run, which has not been counted in `runs`.
 */
MUST_USE struct pevkit_error *results_add(struct results *results, struct contender *contender,
                                          const char *metric, const char *unit, double amount);

/* The same for a count, whose modes must match those of a count that it is compared with. */
MUST_USE struct pevkit_error *results_add_count(struct results *results,
                                                struct contender *contender, const char *metric,
                                                const char *unit, double amount, bool is_user_only);

/* Forgets every value, as after the warm-up. */
void results_clear(struct results *results);

static inline size_t results_metric_count(const struct results *results)
{
    return results->metrics.strings.count;
}

static inline const char *results_metric_name(const struct results *results, size_t metric)
{
    return results->metrics.strings.items[metric];
}

/* SIZE_MAX if there is none. */
size_t results_find_metric(const struct results *results, const char *name);

/* NULL unless the metric was counted in every run. */
const struct series *contender_series(const struct contender *contender, size_t metric);
