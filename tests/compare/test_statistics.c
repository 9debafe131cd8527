/* The intervals against their definitions, worked out the slow way. */
#include "cli/compare/statistics.h"
#include "support/test.h"
#include <math.h>

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void assert_close(double value, double expected)
{
    if (value != expected && !(fabs(value - expected) <= 1e-9 * fabs(expected)))
        fail_msg("%.15g is not %.15g", value, expected);
}

/* The most of the lowest outcomes whose chance is within half the risk. */
static size_t lower_rank(const double *ways, size_t outcomes, double risk)
{
    double all = 0;
    for (size_t i = 0; i < outcomes; i++)
        all += ways[i];
    size_t rank = 0;
    for (double tail = ways[0]; tail <= all * risk / 2;)
        tail += ways[++rank];
    return rank;
}

static void assert_interval(struct interval found, double *values, size_t count, size_t rank)
{
    qsort(values, count, sizeof *values, ascending);
    assert_int_equal(found.known, rank > 0);
    if (count % 2)
        assert_close(found.estimate, values[count / 2]);
    if (!rank)
        return;
    assert_close(found.low, values[rank - 1]);
    assert_close(found.high, values[count - rank]);
}

static void fill(double *values, size_t count, uint64_t *seed, uint64_t distinct)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (double)(1 + random_next(seed) % distinct);
}

TEST(paired_bounds_are_those_of_every_choice_of_signs)
{
    uint64_t seed = 1;
    for (size_t count = 1; count <= 14; count++) {
        double a[14], b[14], ratios[105], ways[106] = {0};
        fill(a, count, &seed, count % 2 ? 4 : 1000);
        fill(b, count, &seed, count % 2 ? 4 : 1000);
        size_t pairs = 0;
        for (size_t i = 0; i < count; i++) {
            for (size_t j = i; j < count; j++) {
                double share = (b[i] / (a[i] + b[i]) + b[j] / (a[j] + b[j])) / 2;
                ratios[pairs++] = share / (1 - share);
            }
        }
        for (unsigned signs = 0; signs < 1U << count; signs++) {
            size_t sum = 0;
            for (size_t i = 0; i < count; i++)
                sum += (signs >> i & 1) * (i + 1);
            ways[sum]++;
        }
        struct interval found;
        assert_ok(paired_ratio((struct sample){a, count}, (struct sample){b, count}, 0.03, &found));
        assert_interval(found, ratios, pairs, lower_rank(ways, pairs + 1, 0.03));
        assert_int_equal(found.known, count >= fewest_pairs(0.03));
    }
}

TEST(unpaired_bounds_are_those_of_every_arrangement)
{
    uint64_t seed = 2;
    for (size_t trial = 0; trial < 64; trial++) {
        size_t m = 1 + trial / 8, n = 1 + trial % 8;
        double a[8], b[8], ratios[64], ways[65] = {0};
        fill(a, m, &seed, 50);
        fill(b, n, &seed, 50);
        for (size_t i = 0; i < m * n; i++)
            ratios[i] = b[i % n] / a[i / n];
        for (unsigned places = 0; places < 1U << (m + n); places++) {
            if ((size_t)__builtin_popcount(places) != m)
                continue;
            int below = 0;
            for (size_t i = 0; i < m + n; i++)
                below += places >> i & 1 ? __builtin_popcount(~places & ((1U << i) - 1)) : 0;
            ways[below]++;
        }
        struct interval found;
        assert_ok(unpaired_ratio((struct sample){a, m}, (struct sample){b, n}, 0.047, &found));
        assert_interval(found, ratios, m * n, lower_rank(ways, m * n + 1, 0.047));
    }
}

TEST(a_medians_bounds_are_binomial)
{
    double values[100];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (double)(100 - i);
    struct interval found;
    assert_ok(median_interval((struct sample){values, 100}, 0.05, &found));
    assert_true(found.low == 40 && found.estimate == 50.5 && found.high == 61);
    assert_ok(median_interval((struct sample){values, 5}, 0.05, &found));
    assert_false(found.known);
}

TEST(zeros_and_constants_have_ratios)
{
    static const double zeros[10], threes[10] = {3, 3, 3, 3, 3, 3, 3, 3, 3, 3};
    struct sample none = {zeros, 10}, some = {threes, 10};
    __typeof__(paired_ratio) *const methods[] = {paired_ratio, unpaired_ratio};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        struct interval found;
        assert_ok(methods[i](none, none, 0.05, &found));
        assert_true(found.low == 1 && found.high == 1);
        assert_ok(methods[i](none, some, 0.05, &found));
        assert_true(isinf(found.low));
        assert_ok(methods[i](some, none, 0.05, &found));
        assert_true(found.high == 0);
    }
}

/* At the sizes where the normal curve takes over, the bounds must not jump. */
TEST(exact_and_approximate_bounds_meet)
{
    double ones[100], spread[100], width[2];
    for (size_t paired = 0; paired < 2; paired++) {
        for (size_t larger = 0; larger < 2; larger++) {
            size_t count = (paired ? 99 : 70) + larger;
            for (size_t i = 0; i < count; i++) {
                ones[i] = 1;
                spread[i] = 1 + 0.1 * pow(((double)i + 0.5) / (double)count, 1.1);
            }
            struct sample sample = {spread, count};
            struct interval found;
            assert_ok(paired ? paired_ratio((struct sample){ones, count}, sample, 0.01, &found)
                             : unpaired_ratio(sample, sample, 0.01, &found));
            width[larger] = found.high - found.low;
        }
        assert_true(fabs(width[1] / width[0] - 1) < 0.04);
    }
}

TEST_MAIN(CASE(paired_bounds_are_those_of_every_choice_of_signs),
          CASE(unpaired_bounds_are_those_of_every_arrangement), CASE(a_medians_bounds_are_binomial),
          CASE(zeros_and_constants_have_ratios), CASE(exact_and_approximate_bounds_meet))
