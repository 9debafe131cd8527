#include "cli/compare/statistics.h"

#include <math.h>
#include <stdint.h>

/* Past this many pairs the normal curve stands in, and its tails err on the wide side. */
enum {
    MOST_EXACT_PAIRS = 5000
};

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double *sorted_copy(struct sample sample)
{
    double *copy = malloc(sample.count * sizeof *copy);
    if (copy)
        qsort(memcpy(copy, sample.values, sample.count * sizeof *copy), sample.count, sizeof *copy,
              ascending);
    return copy;
}

struct pevkit_error *median_interval(struct sample sample, double risk, struct interval *median)
{
    AUTO_FREE double *sorted = sorted_copy(sample);
    TRY_ALLOC(sorted);
    size_t count = sample.count;
    size_t rank = 0;
    double log_chance = -(double)count * M_LN2;
    for (double tail = exp(log_chance); tail <= risk / 2; rank++) {
        log_chance += log((double)(count - rank) / (double)(rank + 1));
        tail += exp(log_chance);
    }
    *median = (struct interval){.estimate = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2};
    if (rank)
        *median = (struct interval){median->estimate, sorted[rank - 1], sorted[count - rank], true};
    return NULL;
}

/* These give the rank of the lower bound among the pairs, from 1; or 0 if there is none. */
static uint64_t rank_from_chances(const double *chances, double risk)
{
    uint64_t rank = 0;
    for (double tail = chances[0]; tail <= risk / 2;)
        tail += chances[++rank];
    return rank;
}

static uint64_t rank_from_normal_curve(uint64_t pairs, double variance, double risk)
{
    double deviations = 0;
    for (int halving = 0; halving < 40; halving++) {
        double further = deviations + ldexp(8, -halving);
        deviations = erfc(further / M_SQRT2) > risk ? further : deviations;
    }
    return (uint64_t)fmax(0, (double)pairs / 2 + 0.5 - deviations * sqrt(variance));
}

static uint64_t signed_rank_bound(size_t count, double risk)
{
    uint64_t pairs = (uint64_t)count * (count + 1) / 2;
    double n = (double)count;
    if (pairs > MOST_EXACT_PAIRS)
        return rank_from_normal_curve(pairs, n * (n + 1) * (2 * n + 1) / 24, risk);
    /* Each rank joins the sum with a chance of a half. */
    double chances[MOST_EXACT_PAIRS / 2 + 1] = {1};
    for (size_t rank = 1; rank <= count; rank++)
        for (size_t sum = pairs / 2 + 1; sum-- > 0;)
            chances[sum] = (chances[sum] + (sum >= rank ? chances[sum - rank] : 0)) / 2;
    return rank_from_chances(chances, risk);
}

static uint64_t rank_sum_bound(size_t fewer, size_t more, double risk)
{
    uint64_t pairs = (uint64_t)fewer * more;
    if (pairs > MOST_EXACT_PAIRS)
        return rank_from_normal_curve(pairs, (double)pairs * (double)(fewer + more + 1) / 12, risk);
    /* The chances are the coefficients of the product of (1 - q^(more+i)) / (1 - q^i), scaled. */
    double chances[MOST_EXACT_PAIRS / 2 + 1] = {1};
    for (size_t i = 1; i <= fewer; i++) {
        for (size_t sum = pairs / 2; sum >= more + i; sum--)
            chances[sum] -= chances[sum - more - i];
        for (size_t sum = i; sum <= pairs / 2; sum++)
            chances[sum] += chances[sum - i];
        for (size_t sum = 0; sum <= pairs / 2; sum++)
            chances[sum] *= (double)i / (double)(more + i);
    }
    return rank_from_chances(chances, risk);
}

/* A value for each pair from two sorted lists. There may be billions, so they are only counted. */
struct pairs {
    struct sample first;
    struct sample second;
    uint64_t count;
    uint64_t (*count_up_to)(const struct pairs *pairs, double limit);
};

/* Maps doubles to integers in the same order, and back. */
static int64_t flip_negative(int64_t bits)
{
    return bits < 0 ? INT64_MIN - bits : bits;
}

union double_bits {
    double value;
    int64_t bits;
};

static double double_at(int64_t place)
{
    return (union double_bits){.bits = flip_negative(place)}.value;
}

static double nth_smallest(const struct pairs *pairs, uint64_t rank)
{
    int64_t high = (union double_bits){INFINITY}.bits;
    for (int64_t low = -high; low < high;) {
        int64_t middle = (low >> 1) + (high >> 1) + (low & high & 1);
        if (pairs->count_up_to(pairs, double_at(middle)) >= rank)
            high = middle;
        else
            low = middle + 1;
    }
    return double_at(high);
}

static struct interval interval_of_pairs(const struct pairs *pairs, uint64_t bound_rank)
{
    struct interval interval = {.estimate = (nth_smallest(pairs, (pairs->count + 1) / 2) +
                                             nth_smallest(pairs, pairs->count / 2 + 1)) /
                                            2,
                                .known = bound_rank > 0};
    if (interval.known) {
        interval.low = nth_smallest(pairs, bound_rank);
        interval.high = nth_smallest(pairs, pairs->count + 1 - bound_rank);
    }
    return interval;
}

static uint64_t count_means_up_to(const struct pairs *pairs, double limit)
{
    const double *values = pairs->first.values;
    uint64_t count = 0;
    for (size_t low = 0, end = pairs->first.count; low < end;) {
        if ((values[low] + values[end - 1]) / 2 <= limit)
            count += end - low++;
        else
            end--;
    }
    return count;
}

/* Like half the ratio's logarithm, it changes sign when the two swap; but it takes zeros too. */
static double contrast(double reference, double changed)
{
    return reference == changed ? 0 : (changed - reference) / (changed + reference);
}

static double ratio_of_contrast(double value)
{
    return value < 1 ? (1 + value) / (1 - value) : INFINITY;
}

struct pevkit_error *paired_ratio(struct sample reference, struct sample changed, double risk,
                                  struct interval *ratio)
{
    size_t count = reference.count;
    AUTO_FREE double *contrasts = malloc(count * sizeof *contrasts);
    TRY_ALLOC(contrasts);
    for (size_t i = 0; i < count; i++)
        contrasts[i] = contrast(reference.values[i], changed.values[i]);
    qsort(contrasts, count, sizeof *contrasts, ascending);
    struct pairs pairs = {.first = {contrasts, count},
                          .count = (uint64_t)count * (count + 1) / 2,
                          .count_up_to = count_means_up_to};
    struct interval found = interval_of_pairs(&pairs, signed_rank_bound(count, risk));
    *ratio = (struct interval){ratio_of_contrast(found.estimate), ratio_of_contrast(found.low),
                               ratio_of_contrast(found.high), found.known};
    return NULL;
}

static double ratio_of(double reference, double changed)
{
    if (reference == changed)
        return 1;
    return reference > 0 ? changed / reference : INFINITY;
}

static uint64_t count_ratios_up_to(const struct pairs *pairs, double limit)
{
    uint64_t count = 0;
    for (size_t i = 0, below = 0; i < pairs->first.count; i++) {
        while (below < pairs->second.count &&
               ratio_of(pairs->first.values[i], pairs->second.values[below]) <= limit)
            below++;
        count += below;
    }
    return count;
}

struct pevkit_error *unpaired_ratio(struct sample reference, struct sample changed, double risk,
                                    struct interval *ratio)
{
    AUTO_FREE double *first = sorted_copy(reference);
    AUTO_FREE double *second = sorted_copy(changed);
    TRY_ALLOC(first && second);
    struct pairs pairs = {{first, reference.count},
                          {second, changed.count},
                          (uint64_t)reference.count * changed.count,
                          count_ratios_up_to};
    *ratio =
        interval_of_pairs(&pairs, rank_sum_bound(MINIMUM(reference.count, changed.count),
                                                 MAXIMUM(reference.count, changed.count), risk));
    return NULL;
}

size_t fewest_pairs(double risk)
{
    return (size_t)ceil(log2(2 / risk));
}
