/* The distribution of one thread's delays, in memory that does not grow with their number. */
#pragma once

#include "base/hash_map.h"
#include <pevkit/sched.h>

/* Maps narrow ranges of durations to counts. All zeros is empty. */
struct delay_counts {
    struct hash_map by_range;
};

void delay_counts_deinit(struct delay_counts *counts);

MUST_USE struct pevkit_error *delay_counts_add(struct delay_counts *counts, uint64_t nanoseconds);
MUST_USE struct pevkit_error *delay_counts_merge(struct delay_counts *sum,
                                                 const struct delay_counts *counts);

/* Sets the percentiles of a thread whose count and maximum are set. */
MUST_USE struct pevkit_error *delay_counts_describe(const struct delay_counts *counts,
                                                    struct pevkit_sched_thread *thread);

/* The delay's place in a thread's delay_histogram. */
size_t delay_bucket(uint64_t nanoseconds);
