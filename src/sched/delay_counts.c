#include "sched/delay_counts.h"

#include "base/clock.h"
#include "base/vector.h"

enum {
    KEPT_BITS = 6 /* so a range's middle is within 1/64 of all in it */
};

static int bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

static uint64_t middle_of_range(uint64_t nanoseconds)
{
    int dropped = bit_length(nanoseconds) - KEPT_BITS;
    return dropped > 0 ? (nanoseconds >> dropped << 1 | 1) << (dropped - 1) : nanoseconds;
}

size_t delay_bucket(uint64_t nanoseconds)
{
    return (size_t)MINIMUM(bit_length(nanoseconds / NS_PER_US), PEVKIT_SCHED_BUCKETS - 1);
}

void delay_counts_deinit(struct delay_counts *counts)
{
    hash_map_deinit(&counts->by_range);
}

static struct pevkit_error *add_to_range(struct delay_counts *counts, uint64_t middle,
                                         uint64_t count)
{
    struct hash_entry *entry;
    TRY(hash_map_entry(&counts->by_range, middle, &entry));
    entry->value += count;
    return NULL;
}

struct pevkit_error *delay_counts_add(struct delay_counts *counts, uint64_t nanoseconds)
{
    return add_to_range(counts, middle_of_range(nanoseconds), 1);
}

struct pevkit_error *delay_counts_merge(struct delay_counts *sum, const struct delay_counts *counts)
{
    hash_map_for_each(entry, &counts->by_range)
        TRY(add_to_range(sum, entry->key, entry->value));
    return NULL;
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct hash_entry *)a)->key, ((const struct hash_entry *)b)->key);
}

static uint64_t percentile(const struct hash_entry *range, const struct pevkit_sched_thread *thread,
                           uint64_t percent)
{
    uint64_t rank = (thread->delay_count * percent + 99) / 100;
    if (rank == thread->delay_count)
        return thread->delay_max_ns;
    for (; rank > range->value; range++)
        rank -= range->value;
    return MINIMUM(range->key, thread->delay_max_ns);
}

struct pevkit_error *delay_counts_describe(const struct delay_counts *counts,
                                           struct pevkit_sched_thread *thread)
{
    AUTO_VECTOR VECTOR(struct hash_entry) ranges = {0};
    hash_map_for_each(entry, &counts->by_range)
        TRY(vector_push(&ranges, *entry));
    if (ranges.count == 0)
        return NULL;
    vector_sort(&ranges, compare_ranges);
    thread->delay_median_ns = percentile(ranges.items, thread, 50);
    thread->delay_p90_ns = percentile(ranges.items, thread, 90);
    thread->delay_p99_ns = percentile(ranges.items, thread, 99);
    return NULL;
}
