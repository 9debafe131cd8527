/* stat and record for an unprivileged user, at each level of kernel.perf_event_paranoid. */
#include "stat/results.h"

static void assert_refused(struct shell_result run)
{
    assert_int_equal(run.status, 125);
    assert_contains(run.err, "perf_event_paranoid");
    assert_string_equal(run.out, "");
}

static void check_counting(long level)
{
    struct shell_result run =
        shell_unprivileged(STAT_JSON "-e faults,cs counted_work faults 500 sleeps 50");
    json_t *result = result_of(run);
    assert_in_range(value_at(result, 0), 500, 800);
    uint64_t by_getrusage = strtoull(run.out, NULL, 10);
    assert_in_range(value_at(result, 1), MAXIMUM(by_getrusage, 11) - 10, by_getrusage + 10);
    assert_int_equal(json_array_size(json_object_get(result, "notices")), level == 2);
}

static void check_recording(void)
{
    json_t *totals =
        result_of(shell_unprivileged("pevkit record --format json counted_work spin 100"));
    assert_true(number_in(totals, "samples") > 0);
}

static void check_level(long level)
{
    set_sysctl_in_guest("kernel/perf_event_paranoid", level);
    check_recording(); /* through ptrace, at level 3 */
    if (level <= 2) {
        check_counting(level);
    } else {
        assert_refused(shell_unprivileged("pevkit stat echo ran"));
        assert_refused(shell_unprivileged("pevkit record -e page-faults echo ran"));
        assert_true(number_in(result_of(shell_unprivileged(STAT_JSON "-n true")), "elapsed_ns") >
                    0);
    }
    struct shell_result whole_system = shell_unprivileged(STAT_JSON "-a -e cpu-clock echo ran");
    if (level <= 0)
        assert_true(number_in(event_at(result_of(whole_system), 0), "value") > 0);
    else
        assert_refused(whole_system);
}

#define LEVEL(name, level)                                                                         \
    TEST(name)                                                                                     \
    {                                                                                              \
        check_level(level);                                                                        \
    }

LEVEL(level_minus_1, -1)
LEVEL(level_0, 0)
LEVEL(level_1, 1)
LEVEL(level_2, 2)
LEVEL(level_3, 3)

TEST_MAIN(CASE(level_minus_1), CASE(level_0), CASE(level_1), CASE(level_2), CASE(level_3))
